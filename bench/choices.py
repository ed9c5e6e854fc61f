"""Times every way to compute some DISCO layers, and holds the compiler's choice to the best."""

import functools
import math
import re
from collections.abc import Iterator

import sphere
from compare import draw_arrays
from machine import find_limit, get_yardsticks
from report import finish, print_row, start_table
from timing import time_in_turns
from workloads import WORKLOADS

MOST_LOSS = 0.15
# A way that is priced at this many times the chosen one is not worth the wait.
HOPELESS = 8
COLUMNS = ("Layer", "Chosen", "ms", "Share of limit", "Fastest other", "ms", "Priced at", "Loss")

# Batch, input and output channels, groups, rings, and the cutoff in rings.
AWKWARD = (
    (1, 677, 677, 1, 24, 4),
    (1, 56, 56, 1, 241, 4),
    (1, 45, 45, 1, 91, 4),
    (1, 45, 45, 1, 181, 1),
    (1, 45, 5, 1, 181, 4),
    (1, 5, 45, 1, 181, 4),
    (1, 5, 5, 1, 181, 1),
    (3, 5, 5, 5, 181, 2),
    (1, 1, 1, 1, 361, 1),
    (1, 1, 1, 1, 361, 4),
    (32, 8, 16, 1, 32, 2),
)


def list_layers() -> Iterator[tuple[str, str]]:
    for workload in WORKLOADS:
        if workload.disco and not workload.is_block:
            yield f"`{workload.name}`", workload.graph.read_text()
    for batch, inputs, outputs, groups, rings, reach in AWKWARD:
        points = f"{rings} x {rings // 2 * 4}"
        x, y = (f"tensor<{batch}x{n}x{points.replace(' ', '')}xf32>" for n in (inputs, outputs))
        w = f"tensor<{outputs}x{inputs // groups}x9xf32>"
        name = f"{batch} x {inputs} to {outputs}{' depthwise' * (groups > 1)}, {points}, {reach}"
        yield (
            name,
            f"""#grid = #sphere.grid<equiangular, {points}>
            func.func @layer(%x: {x}, %w: {w}) -> {y} {{
              %y = sphere.disco_conv %x, %w from #grid to #grid basis <harmonic, 3 x 3> norm mean
                  cutoff {reach * math.pi / (rings - 1)} groups {groups} : {x}, {w} -> {y}
              return %y : {y}
            }}""",
        )


def measure(name: str, graph: str, yardsticks: dict[str, float]) -> bool:
    default = sphere.compile(graph, threads=1)
    plan = default.explain()
    prices = {way: float(price) for way, price in re.findall(r"(\w+/\w+) ([\d.]+)", plan)}
    chosen = min(prices, key=prices.__getitem__)
    # A layer with such clauses is not composed with its resampling, so those are all other ways.
    if "as one" in plan:
        chosen = f"composed, {chosen}"
    programs = {chosen: default}
    for way in (way for way, price in prices.items() if way != chosen and price < HOPELESS):
        clauses = "norm mean algorithm {} mix {}".format(*way.split("/"))
        programs[way] = sphere.compile(graph.replace("norm mean", clauses), threads=1)
    arrays = draw_arrays(default.inputs)
    times = time_in_turns({way: functools.partial(p, *arrays) for way, p in programs.items()})
    own = times.pop(chosen)
    other = min(times, key=times.__getitem__, default="")
    loss = max(0.0, own / times.get(other, own) - 1)
    print_row(
        name,
        chosen,
        f"{1e3 * own:.1f}",
        f"{find_limit(default, yardsticks) / own:.0%}",
        other,
        f"{1e3 * times[other]:.1f}" if other else "",
        f"{1e3 * own * prices[other]:.1f}" if other and chosen in prices else "",
        f"{loss:.0%}",
    )
    return loss <= MOST_LOSS


def main() -> None:
    yardsticks = time_in_turns(get_yardsticks())
    start_table(*COLUMNS)
    bad = [name for name, graph in list_layers() if not measure(name, graph, yardsticks)]
    finish([f"{name}: the choice of algorithm" for name in bad])


if __name__ == "__main__":
    main()
