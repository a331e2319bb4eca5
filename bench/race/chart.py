"""Draws speed-ups as an SVG bar chart, in colours that read on light and dark pages."""

import math
from collections.abc import Mapping
from xml.sax.saxutils import escape

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 720, 146, 50, 58, 28
BAR, GAP = 12, 9
INK = "#777f89"
COLOURS = {"c": "#3987e5", "multicore": "#d9731a"}


def draw(speed_ups: Mapping[str, Mapping[str, float]], bold: str) -> str:
    """One group of bars for each label, with a bar for each back end. The bars start at 1, on a logarithmic scale."""
    values = [value for group in speed_ups.values() for value in group.values()]
    # There is room on the left for the label of a bar that points that way.
    low = 0 if min(values) >= 1 else math.floor(math.log2(min(values)) - 0.4)
    high = max(1, math.ceil(math.log2(max(values))))
    pitch = BAR * len(COLOURS) + GAP
    floor = TOP + pitch * len(speed_ups)
    height = floor + BOTTOM

    def x(value: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (math.log2(value) - low) / (high - low)

    title = "Times as fast as upstream's code on the same back end"
    parts = [f"<title>{title}</title>", text(LEFT, 18, title, size=14, weight="bold")]
    for index, (backend, colour) in enumerate(COLOURS.items()):
        parts += [box(LEFT + 60 * index, 31, BAR, colour), text(LEFT + 60 * index + BAR + 6, 41, backend)]
    for power in range(low, high + 1):
        at, opacity = x(2**power), 0.25 if power else 1
        parts.append(f'<path d="M{at:.1f} {TOP - GAP / 2}V{floor}" stroke="{INK}" stroke-opacity="{opacity}"/>')
        parts.append(text(at, floor + 17, f"{2**power:g}&#215;", anchor="middle"))
    for row, (label, group) in enumerate(speed_ups.items()):
        top = TOP + pitch * row
        weight = "bold" if label == bold else "normal"
        parts.append(text(LEFT - 10, top + BAR + 4, escape(label), anchor="end", weight=weight))
        for index, (backend, colour) in enumerate(COLOURS.items()):
            value, y = group[backend], top + BAR * index
            parts.append(box(min(x(1), x(value)), y, abs(x(value) - x(1)), colour))
            offset, anchor = (4, "start") if value >= 1 else (-4, "end")
            figure = f"{value:.{2 if value < 1 else 1}f}"
            parts.append(text(x(value) + offset, y + BAR - 2.5, figure, anchor=anchor, size=11, weight=weight))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
        f' role="img" font-family="system-ui, sans-serif" fill="{INK}">'
    )
    return "\n".join([opening, *parts, "</svg>", ""])


def box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{BAR - 1}" fill="{colour}"/>'


def text(x: float, y: float, markup: str, *, anchor: str = "start", size: int = 13, weight: str = "normal") -> str:
    style = f'text-anchor="{anchor}" font-size="{size}" font-weight="{weight}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{markup}</text>'
