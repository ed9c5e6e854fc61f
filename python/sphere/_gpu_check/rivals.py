"""Times a workload in plain PyTorch and in torch-harmonics, on the inputs that sphere had."""

import importlib
import importlib.util
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import conv2d, gelu

import sphere.torch
from sphere import bfloat16
from sphere._gpu_check import plain
from sphere._gpu_check.records import OK, SKIPPED, measure_error, record
from sphere._gpu_check.timing import Timing
from sphere._gpu_check.torch_device import computing_in, find_device, time_calls
from sphere._gpu_check.workloads import Workload


def _build_disco(library: Any, workload: Workload) -> Any:
    grid, shape = workload.grid.kind.replace("_", "-"), workload.grid[1:]
    return library.DiscreteContinuousConvS2(
        *(workload.channels, workload.channels, shape, shape, (3, 3)),
        basis_type="harmonic",
        basis_norm_mode="mean",
        grid_in=grid,
        grid_out=grid,
        bias=False,
        theta_cutoff=workload.cutoff,
    )


def _make_plain(workload: Workload, device: torch.device) -> plain.Layer:
    if workload.layer == "disco":
        return plain.make_disco(_build_disco(sphere.torch, workload), device)
    return plain.make_harmonic(workload.grid.nlat, workload.grid.nlon, device)


def _make_peer(workload: Workload, device: torch.device) -> plain.Layer:
    peer, shape = importlib.import_module("torch_harmonics"), workload.grid[1:]
    gauss = "legendre-gauss"
    if workload.layer == "sht":
        halves = peer.RealSHT(*shape, grid=gauss), peer.InverseRealSHT(*shape, grid=gauss)
        return torch.nn.Sequential(*halves).to(device, torch.float32)
    if workload.layer == "disco":
        module = _build_disco(peer, workload)
    else:
        module = peer.SpectralConvS2(
            shape, shape, workload.channels, workload.channels, 1, gauss, gauss
        )
    module.to(device)
    return lambda x, weight: torch.func.functional_call(module, {"weight": weight}, x)


def _to_tensor(array: NDArray[Any], device: torch.device) -> Tensor:
    """Numbers of 16 bits become f32, as the inputs and the parameters under autocast are."""
    if array.dtype == bfloat16:
        return torch.from_numpy(array.view(np.int16)).to(device).view(torch.bfloat16).float()
    return torch.from_numpy(array).to(device)


def _time(
    layer: plain.Layer, workload: Workload, timing: Timing, trains: bool, device: torch.device
) -> tuple[float, float]:
    """Returns the milliseconds, and how far the result is from sphere's."""
    tensors = [_to_tensor(array, device) for array in timing.inputs]
    seed = tensors.pop() if trains else None
    for tensor in tensors:
        tensor.requires_grad_(trains)

    def step() -> Tensor:
        with computing_in(workload.precision, device):
            y = layer(*tensors[:2])
            if workload.is_block:
                w1, b1, w2, b2, scale = tensors[2:]
                y = conv2d(gelu(conv2d(y, w1[..., None, None], b1)), w2[..., None, None], b2)
                y = tensors[0] + scale[:, None, None] * y
        if trains:
            with computing_in("full" if workload.precision == "full" else "tf32", device):
                torch.autograd.grad(y, tensors, seed)
        return y.detach()

    return time_calls(step, device), measure_error(step().float().cpu().numpy(), timing.results[0])


def time_rivals(name: str, workload: Workload, timing: Timing, trains: bool) -> None:
    """A rival that cannot run, as for want of memory, is no failure of sphere."""
    device, rivals = find_device(), {"plain PyTorch": _make_plain}
    if device is None:
        return record(f"{name}, in PyTorch", SKIPPED, "this PyTorch has no GPU")
    if importlib.util.find_spec("torch_harmonics"):
        rivals["torch-harmonics"] = _make_peer
    for rival, make in rivals.items():
        try:
            milliseconds, difference = _time(
                make(workload, device), workload, timing, trains, device
            )
        except Exception as error:
            record(f"{name}, in {rival}", SKIPPED, repr(error)[:500])
        else:
            ratio = milliseconds / timing.milliseconds
            text = f"{milliseconds:.3f} ms, {ratio:.1f} times sphere's; differs by {difference:.0e}"
            record(f"{name}, in {rival}", OK, text, ms=milliseconds, difference=difference)
        torch.cuda.empty_cache()
