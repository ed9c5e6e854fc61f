"""Computes what the busiest rank of FourCastNet 3 does, for docs/reference/performance.md."""

import functools
import math
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

sys.path.append(str(Path(__file__).parents[1] / "examples" / "weather"))

import sphere.torch as th
from report import start_table
from sharding import SPHERE_RUN
from weather import build_model, draw_inputs, export_graph

MESHES = ((4, 1), (2, 2), (16, 1), (4, 4), (64, 1), (8, 8), (64, 4), (16, 16))
PREFIXES = ("", "k", "M", "G", "T", "P")
# A layer, with the bytes of its global input and output.
Call = tuple[Any, int, int]


def explain(graph: str, polar: int, azimuth: int, rank: int = 0) -> str:
    mesh = f"polar={polar},azimuth={azimuth}"
    options = ["--explain", "--threads", "1", "--mesh", mesh, "--rank", str(rank)]
    return subprocess.check_output([str(SPHERE_RUN), "-", *options], input=graph, text=True)


def read_quantity(plan: str, label: str) -> float:
    ((amount, prefix),) = re.findall(rf"^{label}([\d.]+) (\w?)(?:FLOP|B)", plan, re.MULTILINE)
    return float(amount) * 1000.0 ** PREFIXES.index(prefix)


def find_busiest(graph: str, polar: int, azimuth: int) -> list[float]:
    """The most operations, bytes sent and bytes held, each in the plan of any rank."""
    plan_rank = functools.partial(explain, graph, polar, azimuth)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        plans = list(pool.map(plan_rank, range(polar * azimuth)))
    labels = ("total: ", "sent: ", "peak memory: ")
    return [max(read_quantity(plan, label) for plan in plans) for label in labels]


def list_calls() -> list[Call]:
    """Those of the layers that communicate, in one step on tensors without memory."""
    calls: list[Call] = []
    with torch.device("meta"):
        model = build_model("fcn3", "full")
        inputs = draw_inputs(model)
    for layer in model.modules():
        if isinstance(layer, th.DiscreteContinuousConvS2 | th.ResampleS2 | th.SpectralConvS2):
            layer.register_forward_hook(lambda m, xs, y: calls.append((m, xs[0].nbytes, y.nbytes)))
    model(*inputs)
    return calls


@dataclass(frozen=True)
class PeerSchedule:
    """The collectives of torch-harmonics 0.9.3's distributed layers, on even shards."""

    polar: int
    azimuth: int
    has_halos: bool

    def count_sent(self, layer: Any, source: int, target: int) -> float:
        if isinstance(layer, th.ResampleS2):
            # It refines the rings, and then the longitudes, each between two transposes.
            between = source * layer.nlat_out / layer.nlat_in
            return self._transpose(source + between, self.polar) + self._transpose(
                between + target, self.azimuth
            )
        if isinstance(layer, th.SpectralConvS2):
            # A ring's orders take as many bytes as its points, and there are as many degrees as
            # rings. Each transform has a transpose on both sides of its FFT.
            return sum(
                self._transpose(2 * size, self.azimuth) + self._scatter(size)
                for size in (source, target)
            )
        features = self._count_features(layer, source)
        sent = self._transpose(source + features, self.azimuth)
        if not self.has_halos:
            return sent + self._scatter(features)
        rings: int = math.floor(layer.theta_cutoff * layer.nlat_in / math.pi)
        ring: float = source / layer.nlat_in / self.azimuth
        return sent + min(self.polar - 1, 2) * rings * ring

    def count_held(self, layer: Any, source: int) -> float:
        """Of the features alone."""
        if not isinstance(layer, th.DiscreteContinuousConvS2):
            return 0
        shards = self.azimuth * (self.polar if self.has_halos else 1)
        return self._count_features(layer, source) / shards

    @staticmethod
    def _count_features(layer: Any, source: int) -> float:
        points = layer.nlat_out * layer.nlon_out / (layer.nlat_in * layer.nlon_in)
        return float(source * points * layer.kernel_size)

    def _transpose(self, size: float, ranks: int) -> float:
        return size / (self.polar * self.azimuth) * (ranks - 1) / ranks

    def _scatter(self, size: float) -> float:
        """A reduce-scatter of terms that span all rings."""
        return size / self.azimuth * (self.polar - 1) / self.polar


def main() -> None:
    graph, calls = export_graph("fcn3", "full").text(), list_calls()
    direct = re.sub(r"(sphere\.disco_conv .*?) :", r"\1 algorithm direct mix after :", graph)
    print("Computed, not measured. The peer's pairs are for halos / for reduce-scatters.")
    start_table(
        "Ranks",
        "Mesh",
        "GFLOP",
        "Sent, MB",
        "Memory, GB",
        "Peer: GFLOP",
        "Peer: sent, MB",
        "Peer: features, GB",
    )
    peer_operations = read_quantity(explain(direct, 1, 1), "total: ")
    for polar, azimuth in MESHES:
        operations, bytes_sent, memory = find_busiest(graph, polar, azimuth)
        peers = [PeerSchedule(polar, azimuth, has_halos) for has_halos in (True, False)]
        sent = (sum(peer.count_sent(*call) for call in calls) for peer in peers)
        held = (max(peer.count_held(*call[:2]) for call in calls) for peer in peers)
        cells = (
            str(polar * azimuth),
            f"{polar} x {azimuth}",
            f"{operations / 1e9:.0f}",
            f"{bytes_sent / 1e6:.0f}",
            f"{memory / 1e9:.2f}",
            f"{peer_operations / (polar * azimuth) / 1e9:.0f}",
            " / ".join(f"{size / 1e6:.0f}" for size in sent),
            " / ".join(f"{size / 1e9:.2f}" for size in held),
        )
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
