"""Uses whichever `torch_harmonics` it finds, as a stranger's code would, and saves the results."""

import importlib.metadata
import sys
import warnings
from importlib.machinery import SourceFileLoader
from unittest import mock

import torch


def leave_out_compiled_kernels():
    """Those of an older release need the PyTorch of their day. It also has kernels in Python."""
    for name in ("disco_helpers", "attention_helpers"):
        helpers = sys.modules[name] = mock.Mock()
        helpers.optimized_kernels_is_available = helpers.cuda_kernels_is_available = lambda: False
    execute = SourceFileLoader.exec_module

    def execute_and_complete(loader, module):
        execute(loader, module)
        if module.__name__.startswith("torch_harmonics.") and module.__name__.endswith(
            ("_utils", "_optimized")
        ):
            # These modules then lack some names, which the layers import all the same.
            module.__getattr__ = mock.Mock().__getattr__

    SourceFileLoader.exec_module = execute_and_complete


warnings.simplefilter("ignore")
torch.set_num_threads(1)
if "sphere" not in sys.modules and not importlib.metadata.version("torch-harmonics").startswith(
    "0.9.4"
):
    leave_out_compiled_kernels()
th = importlib.import_module("torch_harmonics")
models = importlib.import_module("torch_harmonics.examples.models")
RELEASE = tuple(map(int, th.__version__[:5].split(".")))
GAUSS, SHAPE = "legendre-gauss", (5, 8)
results = {}


def run(name, make, *shape, dtype=torch.float32):
    torch.manual_seed(0)
    layer = make()
    for parameter in layer.parameters():
        # Biases start as zeros, which would hide where they are added.
        parameter.data += torch.rand_like(parameter) / 8
    x = torch.randn(shape, dtype=dtype, requires_grad=True)
    y = layer(x)
    gradients = torch.autograd.grad(
        y, [x, *layer.parameters()], torch.randn(y.shape, dtype=y.dtype)
    )
    results[name] = [y.detach(), gradients[0], *gradients[1:2]]
    for table in ("weights", "pct", "dpct"):
        results[name] += [getattr(layer, table)] if hasattr(layer, table) else []


for kind, dtype in (("", torch.float32), ("Inverse", torch.complex64)):
    for vector in ("", "Vector"):
        layer = getattr(th, f"{kind}Real{vector}SHT")(*SHAPE, norm="schmidt")
        extents = (layer.lmax, layer.mmax) if kind else SHAPE
        run(type(layer).__name__, lambda layer=layer: layer, 2, *extents, dtype=dtype)
grids = {"grid_in": GAUSS, "grid_out": GAUSS}
run(
    "disco",
    lambda: th.DiscreteContinuousConvS2(2, 3, SHAPE, SHAPE, 2, "zernike", **grids),
    1,
    2,
    *SHAPE,
)
run("resample", lambda: th.ResampleS2(*SHAPE, 7, 11, GAUSS), 2, *SHAPE)
run("global", lambda: th.AttentionS2(4, 2, SHAPE, SHAPE, k_channels=6), 1, 4, *SHAPE)
run(
    "local", lambda: th.NeighborhoodAttentionS2(4, SHAPE, SHAPE, num_heads=2, **grids), 1, 4, *SHAPE
)
scale = torch.linspace(0.5, 1, 4).reshape((4,) if RELEASE >= (0, 9, 3) else (4, 1, 1))
run("scaled", lambda: th.NeighborhoodAttentionS2(4, SHAPE, SHAPE, scale=scale), 1, 4, *SHAPE)
sizes = {"img_size": (9, 16), "scale_factor": 2, "in_chans": 2, "out_chans": 2, "embed_dim": 4}
run("sfno", lambda: models.SphericalFourierNeuralOperator(**sizes, num_layers=2), 1, 2, 9, 16)

torch.manual_seed(0)
results["fields"] = th.random_fields.GaussianRandomFieldS2(6)(2)
solver = th.examples.ShallowWaterSolver(8, 16, 100.0, 4, 4)
results["solver"] = solver.timestep(solver.random_initial_condition(), 3)
r, phi = torch.rand(2, 3, 4, dtype=torch.float64)
for kind in ("piecewise linear", "morlet", "zernike"):
    basis = th.filter_basis.get_filter_basis((3, 2), kind)
    results[f"{type(basis).__name__}"] = basis.compute_support_vals(r, 6 * phi, 0.8)
if RELEASE < (0, 9, 3):
    results["legendre"] = th.legendre._precompute_legpoly(3, 4, 3 * r[0], inverse=True)
if RELEASE == (0, 8, 0):
    results["grids"] = [th.quadrature._precompute_grid(5, periodic=p) for p in (False, True)]
torch.save(results, sys.argv[1])
