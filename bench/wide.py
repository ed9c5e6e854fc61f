"""Times two blocks at the widths of real models, against the machine's rate of matrix products."""

import argparse
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch

import sphere
import sphere.torch as th
from accuracy import MOST_AUTOCAST_DISTANCE, TOLERANCE, find_difference, find_distance
from machine import BF16_FEATURES, HAS_AMX, PRODUCT_OPERATIONS, describe_processor, get_product
from peers import Block, load_torch_harmonics
from report import finish, format_milliseconds, list_missed, name_verdict, print_row, start_table
from timing import ROUNDS, time_in_turns
from workloads import Disco

GAUSS = "legendre-gauss"
BASIS_FUNCTIONS = 9
PASSES = ("forward", "training")
TYPES = ("f32", "bf16", "high")
HIGH_TOLERANCE = 2e-5
# Without the peer there is no distance to compare with. This is a few roundings to bf16.
BF16_TOLERANCE = 1e-2
PEER = "torch-harmonics"
COLUMNS = (
    "Workload",
    "Channels",
    "Type",
    "Pass",
    "sphere, ms",
    "GFLOP/s",
    "Limit, GFLOP/s",
    "Share of limit",
    "Required",
    "Goal",
    "Verdict",
    "Eager, ms",
    "Peer, ms",
    "Speed-up",
    "Difference",
)

Run = Callable[[], list[torch.Tensor]]


@dataclass(frozen=True)
class Wide:
    """`shares` has the required share of the limit and the goal, for each type and pass."""

    name: str
    is_local: bool
    channels: int
    rings: int
    shares: dict[tuple[str, str], tuple[float, float]]

    def count_operations(self) -> float:
        """Those of the dense products of a forward pass."""
        points, weights = 2 * self.rings**2, self.channels**2
        mlp = 2 * 4 * weights * points
        if self.is_local:
            return mlp + 2 * BASIS_FUNCTIONS * weights * points
        coefficients = self.rings * (self.rings + 1) / 2
        # Two transforms each sum a real and an imaginary part over the pairs of mirrored rings.
        legendre = 2 * 2 * self.channels * coefficients * self.rings
        return mlp + legendre + 8 * weights * coefficients

    def build(self, library: Any) -> Block:
        """The weights are the same for each library, and keep the fields near a size of one."""
        shape, n = (self.rings, 2 * self.rings), self.channels
        if self.is_local:
            disco = Disco((GAUSS, shape), (GAUSS, shape), n, n, 4 * math.pi / (self.rings - 1))
            layer = disco.build(library.DiscreteContinuousConvS2, "harmonic")
        else:
            layer = library.SpectralConvS2(shape, shape, n, n, 1, GAUSS, GAUSS)
        torch.manual_seed(0)
        layer.weight.data = torch.randn_like(layer.weight) / math.sqrt(n)
        w1, w2 = torch.randn(2 * n, n) / math.sqrt(n), torch.randn(n, 2 * n) / math.sqrt(2 * n)
        weights = (w1, torch.randn(2 * n), w2, torch.randn(n), torch.randn(n))
        return Block(layer, *map(torch.nn.Parameter, weights))


WORKLOADS = (
    Wide(
        "wide_local",
        is_local=True,
        channels=677,
        rings=90,
        shares={
            ("f32", "forward"): (0.85, 0.95),
            ("f32", "training"): (0.80, 0.90),
            ("bf16", "forward"): (0.60, 0.80),
            ("bf16", "training"): (0.55, 0.75),
            ("high", "forward"): (2, 3),
        },
    ),
    Wide(
        "wide_global",
        is_local=False,
        channels=384,
        rings=240,
        shares={
            ("f32", "forward"): (0.70, 0.85),
            ("f32", "training"): (0.65, 0.80),
            ("bf16", "forward"): (0.40, 0.60),
            ("bf16", "training"): (0.35, 0.55),
        },
    ),
)


class Contest:
    """A workload in each library, and its inputs."""

    def __init__(self, workload: Wide, with_peer: bool) -> None:
        self.workload = workload
        self.blocks = {"eager": workload.build(th)}
        if with_peer:
            self.blocks[PEER] = workload.build(load_torch_harmonics())
        shape = (1, workload.channels, workload.rings, 2 * workload.rings)
        self.x, self.cotangent = torch.randn(shape, requires_grad=True), torch.randn(shape)
        self._expected: list[torch.Tensor] = []

    def prepare(self, block: Any, kind: str, trains: bool) -> Run:
        """The result returns the output, and then the gradients if it trains."""

        def run() -> list[torch.Tensor]:
            autocast = torch.autocast("cpu", torch.bfloat16, enabled=kind == "bf16")
            with torch.set_grad_enabled(trains), autocast:
                y = block(self.x)
            leaves = [self.x, *block.parameters()]
            return [y.detach(), *(torch.autograd.grad(y, leaves, self.cotangent) if trains else ())]

        return run

    def compile(self, kind: str, trains: bool) -> Run:
        block = self.blocks["eager"]
        if kind != "high":
            torch.compiler.reset()
            compiled = torch.compile(block, backend="sphere", fullgraph=True, dynamic=False)
            return self.prepare(compiled, kind, trains)
        # PyTorch's switch for this precision is for matrix products, and not for convolutions.
        program = sphere.compile(th.export(block, self.x).text(), threads=1, precision="high")
        named = {"input0": self.x, **dict(block.named_parameters())}
        inputs = [named[info.name].detach() for info in program.inputs]
        return lambda: [torch.as_tensor(program(*inputs))]

    def get_expected(self, trains: bool) -> list[torch.Tensor]:
        """In f32, by the peer or else by the eager layers."""
        if len(self._expected) < 1 + trains:
            block = self.blocks.get(PEER, self.blocks["eager"])
            self._expected = self.prepare(block, "f32", trains)()
        return self._expected if trains else self._expected[:1]

    def check(self, runs: dict[str, Run], kind: str, trains: bool) -> tuple[float, bool]:
        """Warms the runs up. Returns the back end's error, and whether sphere's are allowed."""
        expected = self.get_expected(trains)
        find = find_distance if kind == "bf16" else find_difference
        errors = {name: find(run(), expected) for name, run in runs.items()}
        allowed = {"f32": TOLERANCE, "high": HIGH_TOLERANCE, "bf16": BF16_TOLERANCE}[kind]
        if kind == "bf16" and PEER in errors:
            allowed = MOST_AUTOCAST_DISTANCE * errors[PEER]
        return errors["compiled"], max(errors["compiled"], errors["eager"]) <= allowed

    def measure(self, kind: str, which: str, rounds: int, clock: Callable[[], float]) -> list[str]:
        """Prints a row, and returns the targets that it missed."""
        workload, trains = self.workload, which == "training"
        runs = {"compiled": self.compile(kind, trains)}
        runs |= {name: self.prepare(block, kind, trains) for name, block in self.blocks.items()}
        error, is_accurate = self.check(runs, kind, trains)

        held_to = "f32" if kind == "bf16" and not BF16_FEATURES else kind
        product = get_product(torch.bfloat16 if held_to == "bf16" else torch.float32)
        times = time_in_turns({"product": product, **runs}, rounds, clock)
        rate = workload.count_operations() * (3 if trains else 1) / times["compiled"]
        limit = PRODUCT_OPERATIONS / times["product"]
        is_judged = kind != "high" or HAS_AMX
        must, goal = workload.shares[held_to, which] if is_judged else (0, 0)
        targets = {
            "share of the limit": rate >= must * limit,
            "no slower than eager": times["compiled"] <= times["eager"],
            "accuracy": is_accurate,
        }
        missed = list_missed(f"{workload.name}, {kind}, {which}", targets)
        print_row(
            f"`{workload.name}`",
            str(workload.channels),
            {"f32": "`f32`", "bf16": "`bf16` autocast", "high": "`precision=high`"}[kind],
            which.capitalize(),
            format_milliseconds(times["compiled"]),
            f"{rate / 1e9:.0f}",
            f"{limit / 1e9:.0f}",
            f"{rate / limit:.0%}",
            *(f"{share:.0%}" if is_judged else "" for share in (must, goal)),
            name_verdict(missed, is_judged and rate >= goal * limit),
            format_milliseconds(times["eager"]),
            format_milliseconds(times[PEER]) if PEER in times else "",
            f"{times[PEER] / times['compiled']:.1f}" if PEER in times else "",
            f"{error:.0e}",
        )
        return missed


def parse_count(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive integer, but got {text!r}")
    return int(text)


def main() -> None:
    by_name = {workload.name: workload for workload in WORKLOADS}
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help=f"any of {', '.join(by_name)}; both by default")
    add("--types", nargs="+", choices=TYPES, help="by default all, but high only with AMX")
    add("--passes", nargs="+", choices=PASSES, default=PASSES)
    add("--channels", nargs="+", type=parse_count, help="other widths than the workload's own")
    add("--rings", type=parse_count, help="another grid than the workload's own")
    add("--rounds", type=parse_count, default=ROUNDS, help="a time is the best of so many")
    add("--no-peer", action="store_true", help="leave out torch-harmonics, which is slow")
    add("--cpu-time", action="store_true", help="count CPU time, for a machine that is busy")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in by_name]:
        parser.error(f"no workload is called {unknown[0]}")
    kinds = options.types or [kind for kind in TYPES if kind != "high" or HAS_AMX]
    clock = time.process_time if options.cpu_time else time.perf_counter

    torch.set_num_threads(1)
    print(f"One core of {describe_processor()}.")
    start_table(*COLUMNS)
    missed = []
    for workload in (by_name[name] for name in options.names or by_name):
        rows = [row for row in workload.shares if row[0] in kinds and row[1] in options.passes]
        for channels in (options.channels or [workload.channels]) if rows else []:
            sized = replace(workload, channels=channels, rings=options.rings or workload.rings)
            contest = Contest(sized, with_peer=not options.no_peer)
            for kind, which in rows:
                missed += contest.measure(kind, which, options.rounds, clock)
    finish(missed)


if __name__ == "__main__":
    main()
