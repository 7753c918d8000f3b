"""Draws a graph as SVG: its blocks from the top down, with data flowing on the left and control on the right."""

import textwrap
from html import escape

from sot.report import contents
from sot.report.journal import CompiledGraph

_LEFT, _WIDTH, _RIGHT = 70, 640, 90
_ROW, _HEAD, _GAP = 26, 22, 14
_LABEL_LETTERS = 52


def picture(graph: CompiledGraph) -> str:
    profile = graph.profile
    if profile is None:
        return ""
    costs = contents.costs(graph)
    longest = max(cost.seconds for cost in costs) or 1
    shapes: list[str] = []
    middles: dict[int, int] = {}
    spans: dict[int, tuple[int, int]] = {}
    top = _GAP
    for block in range(1, len(profile.successors)):
        rows = [row for row, step in enumerate(profile.steps) if step.block == block]
        height = _HEAD + _ROW * len(rows) + 4 * bool(rows)
        role = ("exit", "", "branch")[len(profile.successors[block])]
        shapes.append(f'<rect class="block" x="{_LEFT}" y="{top}" width="{_WIDTH}" height="{height}" rx="6"/>')
        shapes.append(
            f'<text class="faint" x="{_LEFT + 8}" y="{top + 15}">block {block}{role and ", then " + role}</text>'
        )
        for place, row in enumerate(rows):
            y = top + _HEAD + _ROW * place
            middles[row] = y + _ROW // 2 - 2
            shapes.append(_step(costs[row], y, costs[row].seconds / longest))
        spans[block], top = (top, top + height), top + height + _GAP
    for row, step in enumerate(profile.steps):
        shapes += (_arc("data", _LEFT + 6, middles[source], middles[row], -_LEFT) for source in sorted(step.sources))
    for block, (_, bottom) in spans.items():
        for target in profile.successors[block]:
            if target == block + 1:
                shapes.append(f'<path class="control" d="M{_LEFT + _WIDTH // 2} {bottom}v{_GAP}"/>')
            else:
                shapes.append(_arc("control", _LEFT + _WIDTH, bottom - 6, spans[target][0] + 6, _RIGHT))
    arrow = '<marker id="sot-arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">'
    size = f'viewBox="0 0 {_LEFT + _WIDTH + _RIGHT} {top}" width="{_LEFT + _WIDTH + _RIGHT}"'
    return f'<svg {size} role="img">{arrow}<path d="M0 0L8 4L0 8z" fill="gray"/></marker>{"".join(shapes)}</svg>'


def _step(cost: contents.Cost, y: int, share: float) -> str:
    x, width, height = _LEFT + 6, _WIDTH - 12, _ROW - 4
    label = textwrap.shorten(cost.label, _LABEL_LETTERS, placeholder=" ...")
    facts = textwrap.shorten(f"{contents.duration(cost.seconds)}, {cost.lines}", 32, placeholder=" ...")
    return (
        f"<g><title>{escape(f'{cost.label}; {cost.lines}; {cost.runs} runs')}</title>"
        f'<rect class="step" x="{x}" y="{y}" width="{width}" height="{height}" rx="4"/>'
        f'<rect class="share" x="{x}" y="{y}" width="{width * share:.0f}" height="{height}" rx="4"/>'
        f'<text x="{x + 6}" y="{y + 15}">{escape(label)}</text>'
        f'<text x="{x + width - 6}" y="{y + 15}" text-anchor="end">{escape(facts)}</text></g>'
    )


def _arc(kind: str, x: int, start: int, end: int, room: int) -> str:
    """The further it goes, the further out it swings."""
    swing = x + room * min(0.35 + abs(end - start) / 300, 1.2)
    return f'<path class="{kind}" d="M{x} {start}C{swing:.0f} {start} {swing:.0f} {end} {x} {end}"/>'
