"""The checks of the part `torch`."""

import copy
import gc
from collections.abc import Callable

import torch
from torch import Tensor, nn

import sphere.torch as th
from sphere._gpu_check.records import (
    OK,
    SKIPPED,
    attempt,
    is_small,
    measure_error,
    record,
    record_error,
)
from sphere._gpu_check.torch_device import computing_in, find_device

_GAUSS = "legendre-gauss"


class _Network(nn.Module):
    """Has a layer of each kind. At its full size, its wide layers go to cuBLAS."""

    def __init__(self) -> None:
        super().__init__()
        rings, width = (8, 4) if is_small() else (32, 133)
        fine, coarse = (2 * rings + 1, 4 * rings), (rings, 2 * rings)
        self.input_shape = (2, 3, *fine)
        disco = th.DiscreteContinuousConvS2
        self.encode = disco(3, width, fine, coarse, (3, 3), "harmonic", grid_out=_GAUSS)
        self.local = disco(
            width,
            width,
            coarse,
            coarse,
            (3, 3),
            "harmonic",
            grid_in=_GAUSS,
            grid_out=_GAUSS,
            theta_cutoff=6 / rings,
        )
        self.spectral = th.SpectralConvS2(coarse, coarse, width, width, 1, _GAUSS, _GAUSS)
        self.attend = th.NeighborhoodAttentionS2(
            width, coarse, coarse, _GAUSS, _GAUSS, bias=False, theta_cutoff=6 / rings, k_channels=16
        )
        self.mlp = nn.Sequential(
            nn.Conv2d(width, 2 * width, 1), nn.GELU(), nn.Conv2d(2 * width, width, 1)
        )
        self.decode = th.DiscreteContinuousConvTransposeS2(
            width, 3, coarse, fine, (3, 3), "harmonic", grid_in=_GAUSS
        )
        self.smooth = nn.Sequential(th.RealSHT(*fine), th.InverseRealSHT(*fine))
        self.resample = th.ResampleS2(*fine, *coarse, grid_out=_GAUSS)

    def forward(self, x: Tensor) -> Tensor:
        x = self.encode(x)
        x = x + self.mlp(self.spectral(self.local(x)))
        x = x + self.attend(x)
        return self.resample(self.smooth(self.decode(x).float()))


def _train(
    call: Callable[[Tensor], Tensor], model: nn.Module, x: Tensor, precision: str
) -> list[Tensor]:
    """Returns the result and all gradients. As is usual, autocast ends before the backward pass."""
    x = x.clone().requires_grad_()
    with computing_in(precision, x.device):
        y = call(x)
    with computing_in("full" if precision == "full" else "tf32", x.device):
        return [
            y.detach(),
            *torch.autograd.grad(y.float().square().sum(), [x, *model.parameters()]),
        ]


def _compare(name: str, got: list[Tensor], expected: list[Tensor], precision: str) -> None:
    pairs = zip(got, expected, strict=True)
    errors = [
        measure_error(a.to("cpu", b.dtype).resolve_conj().numpy(), b.cpu().resolve_conj().numpy())
        for a, b in pairs
    ]
    record_error(name, max(errors), precision)


def _check_capture(network: _Network, x: Tensor, expected: Tensor) -> None:
    """The model is freed before the replay, which must not take the programs from the graph."""
    model, given = copy.deepcopy(network).to(x.device), torch.zeros_like(x)
    _held = list(model.parameters())
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad(), computing_in("full", x.device):
        model(given)
        torch.cuda.synchronize()
        with torch.cuda.graph(graph):
            y = model(given)
    del model
    gc.collect()
    given.copy_(x)
    graph.replay()
    _compare("a captured graph", [y], [expected], "full")


def check_all() -> None:
    device = find_device()
    if device is None:
        return record("PyTorch", SKIPPED, f"{torch.__version__} has no GPU")
    record("PyTorch", OK, f"{torch.__version__} on {device}")
    torch.manual_seed(0)
    network = _Network()
    x = torch.randn(network.input_shape)
    expected = _train(network, network, x, "full")
    model, x = copy.deepcopy(network).to(device), x.to(device)
    for precision in ("full", "bf16", "tf32"):
        with attempt(name := f"layers and gradients in {precision}"):
            _compare(name, _train(model, model, x, precision), expected, precision)
    with attempt("a captured graph"):
        if device.type == "cuda":
            _check_capture(network, x, expected[0])
        else:
            record("a captured graph", SKIPPED, "it needs a GPU")
    for precision in ("bf16", "full"):
        with attempt(name := f"the back end and gradients in {precision}"):
            compiled = torch.compile(model, backend="sphere")
            _compare(name, _train(compiled, model, x, precision), expected, precision)
