"""Cases stored by other libraries, from a folder beside the checkout, or else test/reference."""

import json
import os
import zlib
from pathlib import Path

import numpy as np
import pytest

from conftest import ON_GPU, ROOT
from graphs import MESHES, Graph, assert_close

FULL_SET = ROOT.parent / "shared" / "reference"
DEFAULT_SET = FULL_SET if FULL_SET.is_dir() else ROOT / "test" / "reference"
REFERENCE = Path(os.environ.get("SPHERE_REFERENCE", DEFAULT_SET))
needs_reference = pytest.mark.skipif(
    not REFERENCE.is_dir(), reason=f"no reference cases in {REFERENCE}"
)

F32_TOLERANCE = 3e-6
ENGINES = [("interpreter", np.float64), ("cpu", np.float64), ("cpu", np.float32)]
CUDA = ("cuda", np.float32)


def cases(*families):
    """A family is a folder, or the start of the names in one, up to a hyphen."""
    patterns = [f"{family}*" if family.endswith("-") else f"{family}/*" for family in families]
    folders = [folder for pattern in patterns for folder in sorted(REFERENCE.glob(pattern))]
    return pytest.mark.parametrize("folder", folders, ids=lambda f: f"{f.parent.name}/{f.name}")


def meshes():
    runs = [*(("cpu", mesh) for mesh in MESHES), ("cuda", (2, 2))]
    ids = [f"{target}-{mesh[0]}x{mesh[1]}" for target, mesh in runs]
    return pytest.mark.parametrize(("target", "mesh"), runs, ids=ids)


def spell(name):
    return name.replace("-", "_").replace(" ", "_")


class Case:
    def __init__(self, folder, dtype):
        self.folder = folder
        self.spec = json.loads((folder / "case.json").read_text())
        self.args = self.spec["args"]
        self.graph = Graph(dtype)
        self.tolerance = max(self.spec["rtol"], F32_TOLERANCE if dtype == np.float32 else 0)
        names = self.spec["inputs"] + self.spec["params"]
        self.values = {name: self.graph.input(self.load(name)) for name in names}

    def load(self, name):
        return np.load(self.folder / f"{name}.npy")

    def run(self, result, target, scales=None):
        """Returns the result. A run that derives must also give every stored gradient.

        `scales` has the factors by which some arguments differ from the stored ones.
        """
        if target == "interpreter" or not self.is_in_sample(target):
            return self.graph.run(result, target=target)
        output = self.spec["outputs"][0]
        kind = (
            self.graph.dtype
            if result.element == self.graph.element
            else np.result_type(self.graph.dtype, 1j)
        )
        cotangent = np.asarray(self.load(f"grad_{output}"), kind)
        y, *gradients = self.graph.run(result, target=target, derive="vjp", extra=[cotangent])
        for name, gradient in zip(self.values, gradients, strict=True):
            scaled = gradient * (scales or {}).get(name, 1)
            assert_close(
                scaled, self.load(f"grad_{name}"), self.tolerance, f"the gradient of {name}"
            )
        return y

    def is_in_sample(self, target):
        """A backward pass triples the kernels to build, so of the other runs only some derive."""
        if target == "cpu" and self.graph.dtype == np.float64 and not self.graph.mesh:
            return True
        test = os.environ.get("PYTEST_CURRENT_TEST", "")
        return ON_GPU or "SPHERE_ALL_GRADIENTS" in os.environ or zlib.crc32(test.encode()) % 8 == 0

    def check(self, result, target="cpu", linear=True, mesh=None):
        if mesh:
            self.graph.tile(mesh, self.values["x"], result)
        y = self.run(result, target)
        assert_close(y, self.load("y"), self.tolerance)
        if not linear:
            return
        # The stored gradient is the adjoint applied to grad_y: <A x, g> = <x, A* g>.
        if "bias" in self.values:
            y = y - self.load("bias")[:, None, None]
        terms = y * self.load("grad_y")
        expected = np.sum(self.load("x") * self.load("grad_x"))
        assert abs(terms.sum() - expected) <= self.tolerance * np.abs(terms).sum()
