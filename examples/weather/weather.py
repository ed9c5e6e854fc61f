"""Writes a weather model as an .mlir graph whose fields are sharded polar by azimuth."""

import argparse
from pathlib import Path
from types import ModuleType

import torch

import fourcastnet3
import sfno
import sphere
import sphere.torch as th
import transformer

# These two are real architectures, and serve as benchmarks.
MODELS = ("fcn3", "sfno")
ALL_MODELS = (*MODELS, "transformer")
SIZES = ("full", "wide", "medium", "reduced", "tiny")
TILES = "[{}, {}, {polar}, {azimuth}]"
# Spectral weights are as large as a field, so no rank holds a whole one.
BY_DEGREE = "[{}, {}, {}, {polar, azimuth}]"


def build_model(name: str, size: str, library: ModuleType = th) -> torch.nn.Module:
    """With random weights. `library` may also be `torch_harmonics`."""
    if name == "fcn3":
        return fourcastnet3.FourCastNet3(library, fourcastnet3.SIZES[size])
    if name == "transformer":
        return transformer.Transformer(library, transformer.SIZES[size])
    return sfno.SFNO(library, sfno.SIZES[size])


def draw_inputs(model: torch.nn.Module, batch: int = 1) -> list[torch.Tensor]:
    return [torch.randn(batch, *shape) for shape in model.input_shapes]


def export_graph(name: str, size: str, batch: int = 1) -> sphere.Graph:
    """On a mesh of 1 x 1, which `sphere-run --mesh` overrides. The weights are arguments."""
    # Tensors on this device have a shape and no memory.
    with torch.device("meta"):
        model = build_model(name, size)
        inputs = draw_inputs(model, batch)
    graph = th.export(model, *inputs)
    graph.mesh({"polar": 1, "azimuth": 1})
    for i in range(len(inputs)):
        graph.shard_input(f"input{i}", TILES)
    for key, weight in model.named_parameters():
        if weight.is_complex():
            graph.shard_input(key, BY_DEGREE)
    graph.shard_output("output0", TILES)
    return graph


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=ALL_MODELS)
    parser.add_argument("file", type=Path)
    parser.add_argument("--size", choices=SIZES, default="full")
    parser.add_argument("--batch", type=int, default=1)
    options = parser.parse_args()
    if options.batch < 1:
        parser.error("--batch must be positive")
    options.file.write_text(export_graph(options.model, options.size, options.batch).text())


if __name__ == "__main__":
    main()
