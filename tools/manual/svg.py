"""The few shapes of which the manual's pictures are made. Each function returns SVG text."""

from collections.abc import Iterable

INK, PALE, BLUE, ORANGE = "#222", "#ddd", "#9ecae1", "#d95f02"


def picture(width: int, height: int, shapes: Iterable[str]) -> str:
    """On a white ground, so that it can be read on a dark page too."""
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}"'
        ' font-family="sans-serif" font-size="12">'
    )
    return "\n".join([start, box(0, 0, width, height, "white"), *shapes, "</svg>\n"])


def label(x: float, y: float, text: str, anchor: str = "start") -> str:
    """`y` is the middle of the letters."""
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}">{text}</text>'


def box(x: float, y: float, width: float, height: float, fill: str, edge: str = "none") -> str:
    size = f'width="{width:g}" height="{height:g}"'
    return f'<rect x="{x:g}" y="{y:g}" {size} fill="{fill}" stroke="{edge}"/>'


def circle(x: float, y: float, radius: float, fill: str, edge: str = "none") -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:g}" fill="{fill}" stroke="{edge}"/>'


def line(points: Iterable[tuple[float, float]], colour: str = INK) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}"/>'


def arrow(start: float, end: float, y: float) -> str:
    """From left to right."""
    return line([(start, y), (end, y)]) + line([(end - 7, y - 4), (end, y), (end - 7, y + 4)])
