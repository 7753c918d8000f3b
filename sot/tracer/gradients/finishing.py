"""Differentiates the regions of a complete trace."""

from dataclasses import replace

import numpy as np

from sot.report.stats import Stop
from sot.tracer.flow.exits import Exits
from sot.tracer.gradients.opaque import HINT
from sot.tracer.hints import Cause, Fallback, Retrace
from sot.tracer.trace import Trace
from sot_kernels.derivatives.differentiate import differentiate
from sot_kernels.derivatives.region import NoDerivative, Region, dissolve


def add_reverse_passes(t: Trace, exits: Exits) -> None:
    """Inner regions come first. If one has no derivative, its call becomes a break, and so raises when it is made."""
    graph, giving_up = t.builder.graph, exits.giving_up()
    blocks = graph.blocks()
    closings = [each for each in t.closings if each.after in blocks]
    closings.sort(key=lambda each: -blocks.index(each.opening.first))
    for opening in t.openings.values():
        if opening.first in blocks and not any(each.opening is opening for each in closings):
            dissolve(opening.first, blocks)
    for at, closing in enumerate(closings):
        opening = closing.opening
        ends = opening.first, closing.after, opening.inputs, closing.output, closing.gradients
        tells_line = t.is_derivative and not closing.is_nested
        region = Region(*ends, opening.restart, closing.failure, giving_up, closing.is_nested, tells_line)
        try:
            differentiate(graph, region, all(each.opening is not opening for each in closings[at + 1 :]))
        except NoDerivative as error:
            stop = Stop(f"{error}\n{HINT}", *error.line)
            if known := t.opaque_calls.get(error.culprit):
                stop = replace(known, reason=f"{known.reason}, and a differentiated value reaches it\n{HINT}")
            if t.is_derivative or not opening.anchor or opening.anchor in t.hints.breaks:
                raise Fallback(stop) from None
            t.hints.breaks[opening.anchor] = Cause(stop)
            raise Retrace from None
    for block in graph.blocks():  # These checks have only kept the regions' exits alive.
        block.nodes = [node for node in block.nodes if node.op != "check" or node.args[0] is not np.True_]
