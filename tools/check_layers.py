"""Holds the C++ sources to two rules of docs/architecture.md, and prints what breaks them.

An include may only go down the list of layers. Generic code asks a primitive for its traits and
interfaces, and does not test its class.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = ("tools", "api", "driver", "io", "codegen", "passes", "dialect", "runtime")
# These must work for a primitive that they have never heard of.
GENERIC = (
    "codegen/plan/Emit",
    "codegen/plan/Origins",
    "dialect/analysis/",
    "dialect/sharding/",
    "passes/Passes.h",
    "passes/fusion/Fuse",
    "passes/fusion/SeveralResults",
    "passes/fusion/cuda/Clusters",
    "passes/gradients/Differentiate",
    "passes/gradients/SplitTape",
    "passes/memory/",
    "passes/schedule/Schedule",
    "passes/sharding/",
)
CLASS_TEST = r"\b(?:isa\w*|dyn_cast\w*|cast\w*|getDefiningOp|getOps|Case|IsaPred)<([\w:,\s]+)>"


def list_primitives() -> set[str]:
    tables = "".join(path.read_text() for path in Path("dialect").rglob("*.td"))
    heads = re.findall(r"^def Sphere_(\w+Op) :([^{]*)", tables, re.MULTILINE)
    return {name for name, head in heads if re.search("Primitive|ScalarRegion", head)}


def find_faults(path: Path, primitives: set[str]) -> Iterator[str]:
    text = path.read_text()
    layer = path.parts[0]
    refused = {*LAYERS[: LAYERS.index(layer)], *(["llvm", "mlir"] if layer == "runtime" else [])}
    for folder in re.findall(r'^#include "(\w+)/', text, re.MULTILINE):
        if folder in refused:
            yield f"{path}: {layer}/ must not include from {folder}/"
    for classes in re.findall(CLASS_TEST, text) if str(path).startswith(GENERIC) else []:
        for name in primitives.intersection(re.findall(r"\w+", classes)):
            yield f"{path}: generic code must not test for {name}; ask for a trait"


def main() -> None:
    primitives = list_primitives()
    paths = [path for path in map(Path, sys.argv[1:]) if path.parts[0] in LAYERS]
    faults = [fault for path in paths for fault in find_faults(path, primitives)]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
