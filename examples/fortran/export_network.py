"""Writes a small network from PyTorch as a sharded graph and its weights, for model.f90."""

from pathlib import Path

import torch

import sphere.torch as th

FIELDS, CHANNELS, GRID = 4, 16, (33, 64)
TILES = "[{}, {}, {polar}, {azimuth}]"


def build_network() -> torch.nn.Module:
    """Its weights are random. A real one would be trained to give the tendency of the fields."""
    torch.manual_seed(0)
    return torch.nn.Sequential(
        th.DiscreteContinuousConvS2(FIELDS, CHANNELS, GRID, GRID, (3, 3), theta_cutoff=0.3),
        torch.nn.GELU(),
        th.SpectralConvS2(GRID, GRID, CHANNELS, CHANNELS),
        torch.nn.Conv2d(CHANNELS, FIELDS, 1),
    )


def main() -> None:
    example = torch.zeros(1, FIELDS, *GRID)
    graph = th.export(build_network(), example, weights="network.safetensors")
    graph.mesh({"polar": 2, "azimuth": 2})
    graph.shard_input("input0", TILES)
    graph.shard_output("output0", TILES)
    Path("network.mlir").write_text(graph.text())


if __name__ == "__main__":
    main()
