"""The harmonic transforms against torch-harmonics, s2cnn and SPHEREPACK."""

import numpy as np
import pytest

from graphs import Graph, Grid, assert_close
from reference import CUDA, ENGINES, REFERENCE, Case, cases, needs_reference, spell

pytestmark = [needs_reference, pytest.mark.filterwarnings("ignore:(?s).*(resolves|holds) only")]

RUNS = [
    *((target, dtype, None, "") for target, dtype in ENGINES),
    ("cpu", np.float64, None, "functions recurrence"),
    ("cpu", np.float64, (3, 2), ""),
    (*CUDA, None, ""),
    ("cuda", np.float64, (2, 2), ""),
]


def runs():
    return pytest.mark.parametrize(("target", "dtype", "mesh", "functions"), RUNS)


def check(case, result, target, mesh, linear_in=("x",), last=-1, scales=None):
    """The mesh splits the two axes up to `last` of x. A stored gradient is an adjoint's result."""
    graph = case.graph
    if mesh:
        x = case.values["x"]
        splits = ["{}"] * len(x.shape)
        splits[last - 1], splits[last] = "{polar}", "{azimuth}"
        graph.mesh = {"polar": mesh[0], "azimuth": mesh[1]}
        graph.argument_shardings[x] = f"[{', '.join(splits)}]"
    (name,) = case.spec["outputs"]
    y = case.run(result, target, scales)
    assert_close(y, case.load(name), case.tolerance)
    terms = y.conj() * case.load(f"grad_{name}")
    for operand in linear_in:
        expected = np.vdot(case.load(operand), case.load(f"grad_{operand}")).real
        assert abs(terms.sum().real - expected) <= case.tolerance * np.abs(terms).sum()


@cases("sht", "vector_sht")
@runs()
@pytest.mark.usefixtures("without_real_nvrtc")
def test_sht(folder, target, dtype, mesh, functions):
    case = Case(folder, dtype)
    args, graph, x = case.args, case.graph, case.values["x"]
    grid = Grid(spell(args["grid"]), args["nlat"], args["nlon"])
    is_legacy = case.spec["source"].endswith("0.8.0")
    clauses = f"norm {spell(args['norm'])} {functions}" + " no_phase" * (not args["csphase"])
    clauses += " vector" * ("Vector" in case.spec["op"]) + " rules v08" * is_legacy
    shape = case.load("y").shape
    if "Inverse" in case.spec["op"]:
        result = graph.isht(x, grid, clauses)
    elif is_legacy or args["lmax"]:
        result = graph.sht(x, grid, *shape[-2:], clauses)
    else:
        result = graph.op("sht", [x], f"on {grid} {clauses}", shape, graph.complex)
    check(case, result, target, mesh)


@cases("spectral_conv")
@pytest.mark.parametrize(("target", "dtype", "mesh"), [run[:3] for run in RUNS if not run[3]])
@pytest.mark.usefixtures("without_real_nvrtc")
def test_spectral_conv(folder, target, dtype, mesh):
    case = Case(folder, dtype)
    grids = [Grid(spell(case.args[f"grid_{s}"]), *case.args[f"{s}_shape"]) for s in ("in", "out")]
    operands = [case.values.get(name) for name in ("x", "weight", "spectral_bias")]
    check(case, case.graph.spectral_conv(*operands, *grids), target, mesh, ("x", "weight"))


@cases("s2_fft", "so3_fft")
@runs()
def test_group_fft(folder, target, dtype, mesh, functions):
    case = Case(folder, dtype)
    args, graph, x = case.args, case.graph, case.values["x"]
    group, kind = case.spec["op"].lower().split("_", 1)
    is_real = "real" in kind or kind.startswith("r")
    clauses = functions + " real" * is_real + " for_grad" * args.get("for_grad", False)
    if kind == "rft":
        check(case, graph.group_rft(group, x, args["b"], args["grid"]), target, mesh)
    elif "ifft" in kind:
        check(case, graph.group_ifft(group, x, args["b_out"], clauses), target, mesh, last=1)
    else:
        last = -1 - (group == "so3") - (not is_real)
        check(case, graph.group_fft(group, x, args["b_out"], clauses), target, mesh, last=last)


@cases("so3_product")
@pytest.mark.parametrize(("target", "dtype", "mesh"), [run[:3] for run in RUNS if not run[3]])
def test_product(folder, target, dtype, mesh):
    case = Case(folder, dtype)
    result = case.graph.group_mm(case.spec["op"][:-3], case.values["x"], case.values["y"])
    check(case, result, target, mesh, ("x", "y"), last=1)


@pytest.mark.parametrize(
    "folder",
    [folder for folder in sorted(REFERENCE.glob("so3_layer/*")) if "grid" not in folder.name],
    ids=lambda folder: folder.name,
)
@pytest.mark.parametrize(("target", "dtype", "mesh"), [run[:3] for run in RUNS if not run[3]])
@pytest.mark.usefixtures("without_real_nvrtc")
def test_layer(folder, target, dtype, mesh):
    """The C++ tests cover the kernel grids and the builder's functions for these layers."""
    case = Case(folder, dtype)
    args, graph, x, name = case.args, case.graph, case.values["x"], case.spec["op"]
    if name == "so3_integrate":
        check(case, graph.op(name, [x], "", x.shape[:-3]), target, mesh, last=-2)
    elif name == "so3_rotation":
        angles = [args[angle] for angle in ("alpha", "beta", "gamma")]
        check(case, graph.rotate(x, angles), target, mesh, last=-2)
    else:
        group, points = ("s2" if name == "S2Convolution" else "so3"), args.get("grid", [[0, 0, 0]])
        kernel, bias = (case.values[name] for name in sorted(case.spec["params"], reverse=True))
        growth = (
            args["b_out"] ** 4 / args["b_in"] ** 2
            if group == "s2"
            else (args["b_out"] / args["b_in"]) ** 3
        )
        scale = 1 / np.sqrt(len(points) * x.shape[1] * growth)
        graph.arrays[graph.arguments.index(kernel)] *= scale
        y = graph.group_conv(group, x, kernel, args["b_out"], points)
        flat = graph.op("reshape", [bias], "", y.shape[1:2])
        y = graph.map("arith.addf", y, graph.op("broadcast", [flat], "axes [1]", y.shape))
        check(case, y, target, mesh, linear_in=(), last=3, scales={max(case.spec["params"]): scale})


@pytest.mark.parametrize(
    ("name", "grid", "clauses"),
    [
        ("gaussian", Grid("legendre_gauss", 72, 144), ""),
        ("regular", Grid("equiangular", 73, 144), "exact"),
    ],
)
@pytest.mark.parametrize(
    ("target", "dtype", "tolerance", "mesh"),
    [
        ("cpu", np.float64, 1e-6, None),
        ("cpu", np.float32, 3e-5, None),
        ("cuda", np.float64, 1e-6, None),
        ("cuda", np.float64, 1e-6, (2, 2)),
    ],
)
@pytest.mark.skipif(not (REFERENCE / "winds").is_dir(), reason="only the full set has the winds")
@pytest.mark.usefixtures("without_real_nvrtc")
def test_winds(name, grid, clauses, target, dtype, tolerance, mesh):
    def load(field):
        return np.load(REFERENCE / "winds" / name / f"{field}.ref.npy").reshape(grid.shape)

    radius, degrees = 6.37122e6, np.arange(72)
    laplacian = degrees * (degrees + 1) / radius
    zero, one = np.zeros(72), np.full(72, radius)
    mixes = {
        "div": [-laplacian, zero],
        "vrt": [zero, laplacian],
        "chi": [one, zero],
        "psi": [zero, -one],
    }
    graph = Graph(dtype)
    c = graph.sht(graph.input([-load("vwnd"), load("uwnd")]), grid, 72, 72, f"vector {clauses}")
    parts = [graph.op("as_real", [c], "", (*c.shape, 2)), graph.input(list(mixes.values()))]
    mixed = graph.op('einsum "clmp,fcl->flmp"', parts, "", (4, 72, 72, 2))
    if mesh:
        graph.tile(mesh, graph.arguments[0])
    fields = graph.run(
        graph.isht(graph.op("as_complex", [mixed], "", (4, 72, 72), graph.complex), grid),
        target=target,
    )
    for field, got in zip(mixes, fields, strict=True):
        assert_close(got, load(field), tolerance, field)
