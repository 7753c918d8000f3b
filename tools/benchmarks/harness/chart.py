"""Draws figures as an SVG chart."""

import math
from xml.etree import ElementTree

from harness import results
from harness.wording import array_title, duration, failure, figure

_WIDTH, _MARGIN, _GAP, _ROW = 880, 16, 24, 16
_NAME_WIDTH, _VALUE_WIDTH, _FAILURE_WIDTH, _ENGINE_WIDTH, _TIME_WIDTH = 136, 46, 13, 96, 54
_LONGEST_NAME = 22  # Characters.
_SLOWEST = 0.1  # A speed-up below this is drawn at the axis's end.
_UNCHARTED = ("tensor", "tensor-sot")

# It has a background of its own, because a page's theme need not be the one that the browser reports.
_STYLE = """
svg { font: 11px system-ui, sans-serif; --paper: #fff; --ink: #1f2328; --faint: #59636e; --rule: #d8dee4;
      --band: #f6f8fa; --ours: #0969da; --numba: #1a7f37; --torch: #d4570d; --jax: #a040c0; }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --rule: #30363d;
        --band: #161b22; --ours: #58a6ff; --numba: #3fb950; --torch: #f0883e; --jax: #d2a8ff; }
}
text { fill: var(--ink); dominant-baseline: central; }
.title { font-size: 14px; font-weight: 600; } .strong { font-weight: 600; } .faint { fill: var(--faint); }
.end { text-anchor: end; } .middle { text-anchor: middle; }
.paper { fill: var(--paper); } .band { fill: var(--band); }
.rule { stroke: var(--rule); } .one { stroke: var(--faint); }
.mark { fill: currentColor; color: var(--faint); } .failed { fill: none; stroke: currentColor; }
.ours { color: var(--ours); } .numba { color: var(--numba); }
.torch { color: var(--torch); } .jax { color: var(--jax); }
"""
# Shapes tell the engines apart where colours do not.
_CIRCLE = "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0"
_SHAPES = {"numba": "m-3-3h6v6h-6z", "torch": "m0-4l4 7.5h-8z", "jax": "m0-4.5l4.5 4.5-4.5 4.5-4.5-4.5z"}


class _Canvas:
    def __init__(self):
        self.root = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
        self.add("title").text = "Benchmark results"
        self.add("style").text = _STYLE
        self.add("rect", "paper", width="100%", height="100%", rx=6)

    def add(self, tag, style=None, **attributes):
        attributes = {key: value if isinstance(value, str) else f"{value:.5g}" for key, value in attributes.items()}
        return ElementTree.SubElement(self.root, tag, attributes | ({"class": style} if style else {}))

    def text(self, x, y, text, style=None):
        # XML has no way to write most control characters.
        self.add("text", style, x=x, y=y).text = "".join(each if each.isprintable() else "\ufffd" for each in text)

    def mark(self, x, y, engine, failed=False):
        style = f"mark {_colour(engine)}" + " failed" * failed
        self.add("path", style, d=f"M{x:.1f} {y}{_SHAPES.get(engine, _CIRCLE)}")


def _colour(engine):
    package = engine.partition("-")[0]
    return "ours" if results.is_ours(engine) else package if package in _SHAPES else ""


def _shortened(name):
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def svg(rows):
    canvas, y = _Canvas(), _MARGIN
    if programs := [row for row in rows if "kind" in row]:
        y = _draw_arrays(canvas, y, programs) + _GAP
    models = results.models(rows)
    if engines := [engine for engine in results.engines(models) if engine not in _UNCHARTED]:
        y = _draw_training(canvas, y, models, engines) + _MARGIN
    canvas.root.attrib |= {"width": str(_WIDTH), "height": str(y), "viewBox": f"0 0 {_WIDTH} {y}"}
    ElementTree.indent(canvas.root, "")
    return ElementTree.tostring(canvas.root, "unicode") + "\n"


def _draw_arrays(canvas, top, rows):
    """A column for each set. Returns where the drawing ends, as the other parts do."""
    engines, sets = results.engines(rows), results.array_sets(rows)
    canvas.text(_MARGIN, top + 6, "Unmodified NumPy programs: speed-up over NumPy", "title")
    x, y = _MARGIN + 5, top + 28
    for engine in engines:
        canvas.mark(x, y, engine)
        canvas.text(x + 9, y, array_title(engine))
        x += 32 + 6 * len(array_title(engine))
    note = f"Log scale, cut off at {_SLOWEST}x. Bold: geometric mean. Hollow: error, wrong result or timeout."
    canvas.text(_WIDTH - _MARGIN, y, note, "faint end")

    speedups = [1, *(row[engine].get("speedup", 1) for row in rows for engine in engines if engine in row)]
    limits = max(min(speedups) / 1.3, _SLOWEST), max(*speedups, 10) * 1.3
    width = (_WIDTH - 2 * _MARGIN + _GAP) / len(sets) - _GAP
    return max(
        _draw_set(canvas, _MARGIN + at * (width + _GAP), y + _GAP, width, name, kinds, engines, limits)
        for at, (name, kinds) in enumerate(sets.items())
    )


def _draw_set(canvas, left, y, width, name, kinds, engines, limits):
    start, failures = left + _NAME_WIDTH + _VALUE_WIDTH, left + width - _FAILURE_WIDTH * len(engines)
    low, high = limits

    def place(speedup):
        return start + (failures - start - 6) * math.log(max(speedup, low) / low, high / low)

    ticks = [10**power for power in range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)]
    canvas.text(left, y, f"The {name} set", "faint")
    canvas.text(start - 18, y, array_title(engines[0]), "faint end")
    canvas.text(left + width, y, "failed", "faint end")
    for tick in ticks:
        canvas.text(place(tick), y, f"{tick}x", "faint middle")
    for kind, rows in kinds.items():
        y += _ROW + 4
        canvas.add("rect", "band", x=left - 4, y=y - _ROW / 2, width=width + 8, height=_ROW)
        for tick in ticks:
            ends = {"y1": y - _ROW / 2, "y2": y + _ROW * (len(rows) + 0.5)}
            canvas.add("line", "one" if tick == 1 else "rule", x1=place(tick), x2=place(tick), **ends)
        canvas.text(left, y, _shortened(kind), "strong")
        if mean := results.mean_speedup(rows, engines[0]):
            canvas.text(start - 18, y, f"{figure(mean)}x", "strong end")
        for row in rows:
            y += _ROW
            canvas.text(left, y, _shortened(row["name"]))
            if speedup := row.get(engines[0], {}).get("speedup"):
                canvas.text(start - 18, y, f"{figure(speedup)}x", "end")
            canvas.add("line", "rule", x1=start, x2=failures - 6, y1=y, y2=y, **{"stroke-dasharray": "1 3"})
            for at, engine in enumerate(engines):
                if "speedup" in row.get(engine, ()):
                    canvas.mark(place(row[engine]["speedup"]), y, engine)
                elif engine in row:
                    canvas.mark(failures + (at + 0.5) * _FAILURE_WIDTH, y, engine, failed=True)
    return y + _ROW // 2


def _draw_training(canvas, top, rows, engines):
    """A column for each model, with a linear scale of its own."""
    canvas.text(_MARGIN, top + 6, "Training: time for one step (shorter is better)", "title")
    width, heading = (_WIDTH - 2 * _MARGIN - _ENGINE_WIDTH) / len(rows), top + 30
    lines = {engine: heading + 2 + _ROW * at for at, engine in enumerate(engines, 1)}
    for engine, y in lines.items():
        canvas.text(_MARGIN, y, engine, "strong" if results.is_ours(engine) else None)
    for at, row in enumerate(rows):
        x = _MARGIN + _ENGINE_WIDTH + at * width
        canvas.text(x, heading, _shortened(row["name"]), "strong")
        times = {engine: row[engine]["step_ms"] for engine in engines if "step_ms" in row.get(engine, ())}
        for engine, y in lines.items():
            if engine in times:
                length = (width - _TIME_WIDTH - 8) * times[engine] / max(times.values())
                canvas.add("rect", f"mark {_colour(engine)}", x=x, y=y - 5, width=length, height=10, rx=1)
                canvas.text(x + length + 4, y, duration(times[engine] / 1000))
            elif engine in row:
                canvas.text(x, y, f"failed: {failure(row[engine])}", "faint")
    return max(lines.values()) + _ROW // 2
