"""DISCO, resampling, quadrature and padding against torch-harmonics and PyTorch."""

import json

import numpy as np
import pytest

from graphs import MESHES, VARIANTS, Grid
from reference import (
    CUDA,
    ENGINES,
    REFERENCE,
    Case,
    cases,
    meshes,
    needs_reference,
    spell,
)

pytestmark = [needs_reference, pytest.mark.usefixtures("without_real_nvrtc")]


def add_disco(case, variant):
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
    return case.graph.disco(
        *(case.values.get(name) for name in ("x", "weight", "bias")),
        Grid(spell(args["grid_in"]), *args["in_shape"]),
        Grid(spell(args["grid_out"]), *args["out_shape"]),
        clauses,
        transposed="Transpose" in case.spec["op"],
    )


def check_resample(case, **options):
    args = case.args
    grids = [
        Grid(spell(args[f"grid_{s}"]), args[f"nlat_{s}"], args[f"nlon_{s}"]) for s in ("in", "out")
    ]
    is_arc = args["mode"] != "bilinear" and case.spec["source"].endswith("0.9.4")
    mode = "shortest_arc" if is_arc else spell(args["mode"])
    result = case.graph.resample(case.values["x"], *grids, mode)
    case.check(result, linear=args["mode"] == "bilinear", **options)


def add_quadrature(case):
    x = case.values["x"]
    clauses = f"on {Grid(spell(case.args['grid']), *case.args['img_shape'])}"
    if case.args["normalize"]:
        clauses += " mean"
    return case.graph.op("integrate", [x], clauses, x.shape[:-2])


def add_pad(case):
    args = case.args
    clauses = f"mode {args['mode']}"
    if args["value"] is not None:
        clauses += f" value {float(args['value'])}"
    for name in ("pole_rows", "vector_channels"):
        if name in args:
            clauses += f" {name} {json.dumps(args[name])}"
    return case.graph.pad(case.values["x"], args["pad"], clauses)


def check_pad(case, target, mesh=None):
    result = add_pad(case)
    if mesh:
        case.graph.tile(mesh, case.values["x"])
    out = case.run(result, target)
    np.testing.assert_array_equal(out, case.load("out").astype(out.dtype))


@cases("disco", "disco_transpose")
@pytest.mark.parametrize(
    ("target", "dtype", "variant"),
    [
        (*ENGINES[0], ""),
        (*CUDA, "algorithm direct"),
        (*CUDA, "algorithm fourier"),
        *((*engine, variant) for engine in ENGINES[1:] for variant in VARIANTS),
    ],
)
def test_disco(folder, target, dtype, variant):
    case = Case(folder, dtype)
    case.check(add_disco(case, variant), target)


@cases("disco", "disco_transpose")
@meshes()
def test_disco_on_a_mesh(folder, target, mesh):
    """Each case meets each variant on some mesh, and the other schedule on one."""
    case = Case(folder, np.float64)
    turn = MESHES.index(mesh) + len(folder.name)
    schedule = " schedule reduce_scatter" if mesh == (2, 2) and turn % 2 else ""
    case.check(add_disco(case, [*VARIANTS, ""][turn % 5] + schedule), target=target, mesh=mesh)


@cases("resample", "0.9.4/released/resample-")
@pytest.mark.parametrize(("target", "dtype"), [*ENGINES, CUDA])
def test_resample(folder, target, dtype):
    check_resample(Case(folder, dtype), target=target)


@cases("resample", "0.9.4/released/resample-")
@meshes()
def test_resample_on_a_mesh(folder, target, mesh):
    check_resample(Case(folder, np.float64), target=target, mesh=mesh)


@cases("quadrature")
@pytest.mark.parametrize(("target", "dtype"), [*ENGINES, CUDA])
def test_quadrature(folder, target, dtype):
    case = Case(folder, dtype)
    case.check(add_quadrature(case), target)


@cases("quadrature")
@meshes()
def test_quadrature_on_a_mesh(folder, target, mesh):
    case = Case(folder, np.float64)
    case.check(add_quadrature(case), target=target, mesh=mesh)


@cases("pad")
@pytest.mark.parametrize(("target", "dtype"), [*ENGINES, CUDA])
def test_pad(folder, target, dtype):
    check_pad(Case(folder, dtype), target=target)


@cases("pad")
@meshes()
def test_pad_on_a_mesh(folder, target, mesh):
    check_pad(Case(folder, np.float64), target=target, mesh=mesh)


@pytest.mark.parametrize("folder", sorted(REFERENCE.glob("grid/*split*")), ids=lambda f: f.name)
def test_split(folder):
    """The default is the rule of torch-harmonics 0.9, and that of 0.8 is given as boundaries."""
    case = Case(folder, np.float64)
    expected = case.load("shapes").astype(int).tolist()
    graph = case.graph
    x = graph.input(np.arange(case.args["size"]))
    graph.mesh = {"polar": case.args["num_chunks"]}
    at = f" at {[0, *np.cumsum(expected).tolist()]}" if "v08" in folder.name else ""
    graph.argument_shardings[x] = f"[{{polar{at}}}]"
    graph.check(graph.map("arith.negf", x))
    assert [program.outputs[0].shape[0] for program in graph.programs] == expected
