"""Prints the speed-ups in the first table of docs/reference/performance.md as an SVG chart."""

import math
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
TICKS = (0.3, 1, 3, 10, 30, 100, 300)
WIDTH, LEFT, RIGHT, TOP, ROW = 720, 130, 560, 56, 24
BAR, MUST, GOAL = "#9ecae1", "#222", "#d95f02"


def read_rows() -> list[dict[str, str]]:
    lines = PAGE.read_text().splitlines()
    start = next(i for i, line in enumerate(lines) if line.startswith("| Workload |"))
    names, _, *rows = (
        [cell.strip("` ") for cell in line.split("|")[1:-1]]
        for line in takewhile(bool, lines[start:])
    )
    return [dict(zip(names, row, strict=True)) for row in rows]


def place(ratio: float) -> int:
    share = math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return round(LEFT + share * (RIGHT - LEFT))


def label(x: int, y: int, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{text}</text>'


def box(left: int, right: int, middle: int, height: int, colour: str) -> str:
    size = f'width="{right - left}" height="{height}"'
    return f'<rect x="{left}" y="{middle - height // 2}" {size} fill="{colour}"/>'


def draw(rows: list[dict[str, str]]) -> Iterator[str]:
    bottom = TOP + ROW * len(rows)
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 20}"'
        ' font-family="sans-serif" font-size="12">'
    )
    yield '<rect width="100%" height="100%" fill="white"/>'
    yield label(LEFT, 20, "Speed-up over the peer, on one core")
    for x, name, colour in ((RIGHT - 110, "must", MUST), (RIGHT - 40, "goal", GOAL)):
        yield box(x, x + 3, 20, 18, colour) + label(x + 8, 20, name)
    for tick in TICKS:
        x = place(tick)
        yield box(x, x + 1, (TOP + bottom - ROW) // 2, bottom - TOP, "#ddd")
        yield label(x, bottom, f"{tick:g}", "middle")
    for i, row in enumerate(rows):
        y = TOP + ROW * i
        yield label(LEFT - 8, y, row["Workload"], "end")
        yield box(LEFT, place(float(row["Speed-up"])), y, 14, BAR)
        for column, colour in (("Must", MUST), ("Goal", GOAL)):
            x = place(float(row[column]))
            yield box(x - 1, x + 2, y, 18, colour)
        peer = re.sub(r" \d+$", "", row["Peer, ms"])
        yield label(RIGHT + 40, y, row["Speed-up"], "end") + label(RIGHT + 48, y, peer)
    yield "</svg>"


if __name__ == "__main__":
    print("\n".join(draw(read_rows())))
