"""The results of torch-harmonics, from a folder of reference cases beside the checkout."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from conftest import ROOT
from graphs import VARIANTS, Graph, Grid, assert_close

REFERENCE = Path(os.environ.get("SPHERE_REFERENCE", ROOT.parent / "shared" / "reference"))
pytestmark = pytest.mark.skipif(not REFERENCE.is_dir(), reason=f"no reference cases in {REFERENCE}")

F32_TOLERANCE = 3e-6
ENGINES = [("interpreter", np.float64), ("cpu", np.float64), ("cpu", np.float32)]


def cases(*families):
    folders = [folder for family in families for folder in sorted(REFERENCE.glob(f"{family}/*"))]
    return pytest.mark.parametrize("folder", folders, ids=lambda f: f"{f.parent.name}/{f.name}")


def spell(name):
    return name.replace("-", "_").replace(" ", "_")


class Case:
    def __init__(self, folder, dtype):
        self.folder = folder
        self.spec = json.loads((folder / "case.json").read_text())
        self.args = self.spec["args"]
        self.graph = Graph(dtype)
        names = self.spec["inputs"] + self.spec["params"]
        self.values = {name: self.graph.input(self.load(name)) for name in names}

    def load(self, name):
        return np.load(self.folder / f"{name}.npy")

    def check(self, result, target, linear=True):
        tolerance = max(self.spec["rtol"], F32_TOLERANCE if self.graph.dtype == np.float32 else 0)
        y = self.graph.run(result, target=target)
        assert_close(y, self.load("y"), tolerance)
        if not linear:
            return
        # The stored gradient is the adjoint applied to grad_y: <A x, g> = <x, A* g>.
        if "bias" in self.values:
            y = y - self.load("bias")[:, None, None]
        terms = y * self.load("grad_y")
        expected = np.sum(self.load("x") * self.load("grad_x"))
        assert abs(terms.sum() - expected) <= tolerance * np.abs(terms).sum()


@cases("disco", "disco_transpose")
@pytest.mark.parametrize(
    ("target", "dtype", "variant"),
    [(*ENGINES[0], ""), *((*engine, variant) for engine in ENGINES[1:] for variant in VARIANTS)],
)
def test_disco(folder, target, dtype, variant):
    case = Case(folder, dtype)
    args = case.args
    legacy = case.spec["source"].endswith("0.8.0")
    shape = " x ".join(map(str, np.atleast_1d(args["kernel_shape"])))
    clauses = f"basis <{spell(args['basis_type'])}, {shape}> groups {args['groups']} {variant}"
    if legacy:
        clauses += " rules v08"
    norm = args["basis_norm_mode"].replace("individual", "nodal")
    if norm != ("mean" if legacy else "nodal"):
        clauses += f" norm {norm}"
    if args["theta_cutoff"]:
        clauses += f" cutoff {args['theta_cutoff']}"
    result = case.graph.disco(
        *(case.values.get(name) for name in ("x", "weight", "bias")),
        Grid(spell(args["grid_in"]), *args["in_shape"]),
        Grid(spell(args["grid_out"]), *args["out_shape"]),
        clauses,
        transposed="Transpose" in case.spec["op"],
    )
    case.check(result, target)


@cases("resample")
@pytest.mark.parametrize(("target", "dtype"), ENGINES)
def test_resample(folder, target, dtype):
    case = Case(folder, dtype)
    args = case.args
    grids = [
        Grid(spell(args[f"grid_{s}"]), args[f"nlat_{s}"], args[f"nlon_{s}"]) for s in ("in", "out")
    ]
    result = case.graph.resample(case.values["x"], *grids, spell(args["mode"]))
    case.check(result, target, linear=args["mode"] == "bilinear")


@cases("quadrature")
@pytest.mark.parametrize(("target", "dtype"), ENGINES)
def test_quadrature(folder, target, dtype):
    case = Case(folder, dtype)
    x = case.values["x"]
    clauses = f"on {Grid(spell(case.args['grid']), *case.args['img_shape'])}"
    if case.args["normalize"]:
        clauses += " mean"
    case.check(case.graph.op("integrate", [x], clauses, x.shape[:-2]), target)
