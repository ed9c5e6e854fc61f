"""Draws the speed-ups in the table of single layers of docs/reference/performance.md."""

import math
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from svg import BLUE, INK, ORANGE, PALE, box, label, picture

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "performance.md"
TICKS = (0.3, 1, 3, 10, 30, 100, 300, 1000)
WIDTH, LEFT, RIGHT, TOP, ROW = 720, 130, 560, 56, 24
MARKS = {"Required": INK, "Goal": ORANGE}


def read_rows() -> list[dict[str, str]]:
    lines = PAGE.read_text().splitlines()
    start = next(i for i, line in enumerate(lines) if line.startswith("| Workload | sphere, ms |"))
    names, _, *rows = (
        [cell.strip("` ") for cell in line.split("|")[1:-1]]
        for line in takewhile(bool, lines[start:])
    )
    return [dict(zip(names, row, strict=True)) for row in rows]


def place(ratio: float) -> int:
    share = math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return round(LEFT + share * (RIGHT - LEFT))


def draw_rows(rows: list[dict[str, str]]) -> Iterator[str]:
    bottom = TOP + ROW * len(rows)
    yield label(LEFT, 20, "Speed-up over the peer, on one core")
    for x, (name, colour) in zip((RIGHT - 130, RIGHT - 40), MARKS.items(), strict=True):
        yield box(x, 11, 3, 18, colour) + label(x + 8, 20, name)
    for tick in TICKS:
        yield box(place(tick), TOP - ROW // 2, 1, bottom - TOP, PALE)
        yield label(place(tick), bottom, f"{tick:g}", "middle")
    for i, row in enumerate(rows):
        y = TOP + ROW * i
        yield label(LEFT - 8, y, row["Workload"], "end")
        yield box(LEFT, y - 7, place(float(row["Speed-up"])) - LEFT, 14, BLUE)
        for column, colour in MARKS.items():
            yield box(place(float(row[column])) - 1, y - 9, 3, 18, colour)
        peer = re.sub(r" [\d.]+$", "", row["Peer, ms"])
        yield label(RIGHT + 40, y, row["Speed-up"], "end") + label(RIGHT + 48, y, peer)


def draw_speed() -> str:
    rows = read_rows()
    return picture(WIDTH, TOP + ROW * len(rows) + 20, draw_rows(rows))
