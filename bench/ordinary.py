"""Ordinary PyTorch workloads under the back end "sphere", which must never lose to eager code.

Exits with 1 if one is slower by more than the noise. `torch.compile` itself adds some microseconds
to a call whatever its back end, so that is measured with the back end "eager", and allowed for.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

import sphere.torch as th

NOISE = 1.2
ROUNDS, ATTEMPTS = 7, 4
SHORTEST_ROUND = 0.01


class Workload(NamedTuple):
    model: Callable[..., Tensor]
    inputs: list[Tensor]


def _draw(model: Callable[..., Tensor], *shapes: tuple[int, ...], **options: Any) -> Workload:
    return Workload(model, [torch.randn(shape, **options) for shape in shapes])


def _build_mlp(layer: Callable[[int, int], nn.Module], width: int, hidden: int) -> nn.Module:
    return nn.Sequential(layer(width, hidden), nn.GELU(), layer(hidden, width))


def _mix(inputs: int, outputs: int) -> nn.Module:
    return nn.Conv2d(inputs, outputs, 1)


def _put_channels_last(model: nn.Module, shape: tuple[int, ...]) -> Workload:
    return Workload(model, [torch.randn(shape).contiguous(memory_format=torch.channels_last)])


class _Excitation(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mlp = _build_mlp(_mix, width, width // 4)

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(self.mlp(x.mean((2, 3), keepdim=True)))


def _attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return (q @ k.mT / 8).softmax(-1) @ v


class _Channels(nn.Module):
    """Changes some channels, which a buffer lists."""

    def __init__(self, count: int, change: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.change = change
        self.register_buffer("picked", torch.randperm(FIELD[1])[:count].clone())

    def forward(self, x: Tensor) -> Tensor:
        y = x * 2
        y[:, self.picked] = self.change(y[:, self.picked])
        return y


def _ramp(x: Tensor) -> Tensor:
    return torch.where(x >= 0.5, x - 0.25, torch.where(x > 0, x**2, 0.0))


def _zero_poles(x: Tensor) -> Tensor:
    y = x.tanh() * 2
    y[..., 0, :] = y[..., -1, :] = 0
    return y


def _standardise(x: Tensor) -> Tensor:
    return (x - x.mean(1, keepdim=True)) / (x.var(1, keepdim=True) + 1e-5).sqrt()


def _filter_rings(x: Tensor) -> Tensor:
    return torch.fft.irfft(torch.fft.rfft(x) * torch.linspace(1, 0, x.shape[-1] // 2 + 1))


def _build_residual(kernel: int, groups: int) -> nn.Module:
    convolve = nn.Conv2d(64, 64, kernel, padding="same", padding_mode="circular", groups=groups)
    return nn.Sequential(convolve, nn.BatchNorm2d(64), nn.GELU()).eval()


COMPLEX = {"dtype": torch.complex64}
FIELD, IMAGES, TOKENS = (1, 64, 90, 180), (8, 128, 28, 28), (8, 128, 512)
WORKLOADS: dict[str, Callable[[], Workload]] = {
    "Linear, batch 1": lambda: _draw(nn.Linear(2048, 2048), (1, 2048)),
    "Linear, batch 16": lambda: _draw(nn.Linear(1024, 1024), (16, 1024)),
    "Linear, batch 1024": lambda: _draw(nn.Linear(512, 512), (1024, 512)),
    "Linear to one output": lambda: _draw(nn.Linear(512, 1), (4096, 512)),
    "MLP on tokens": lambda: _draw(_build_mlp(nn.Linear, 256, 1024), (4, 128, 256)),
    "Narrow MLP on points": lambda: _draw(_build_mlp(nn.Linear, 3, 32), (32768, 3)),
    "MLP on a field": lambda: _draw(_build_mlp(_mix, 64, 128), FIELD),
    "MLP on 7 x 7 images": lambda: _draw(_build_mlp(_mix, 256, 512), (16, 256, 7, 7)),
    "MLP, channels_last": lambda: _put_channels_last(_build_mlp(_mix, 128, 256), IMAGES),
    "Pooled 1 x 1 convolution": lambda: _draw(_mix(512, 512), (64, 512, 1, 1)),
    "Grouped 1 x 1 convolution": lambda: _draw(nn.Conv2d(128, 128, 1, groups=4), IMAGES),
    "Squeeze and excitation": lambda: _draw(_Excitation(128), IMAGES),
    "3 x 3 convolution, ReLU": lambda: _draw(
        nn.Sequential(nn.Conv2d(16, 16, 3), nn.ReLU()), (4, 16, 64, 64)
    ),
    "Complex product": lambda: _draw(lambda z: z * z, (1000, 1000), **COMPLEX),
    "Complex a * conj(b) + a": lambda: _draw(
        lambda a, b: a * b.conj() + a, (512, 512), (512, 512), **COMPLEX
    ),
    "Complex bmm": lambda: _draw(torch.bmm, (16, 96, 96), (16, 96, 96), **COMPLEX),
    "bmm of 4 x 4": lambda: _draw(torch.bmm, (16384, 4, 4), (16384, 4, 4)),
    "Attention": lambda: _draw(_attend, *[(16, 128, 64)] * 3),
    "LayerNorm": lambda: _draw(nn.LayerNorm(512), TOKENS),
    "GroupNorm, SiLU": lambda: _draw(nn.Sequential(nn.GroupNorm(8, 128), nn.SiLU()), IMAGES),
    "GroupNorm, channels_last": lambda: _put_channels_last(nn.GroupNorm(8, 128), IMAGES),
    "InstanceNorm": lambda: _draw(nn.InstanceNorm2d(64, affine=True), FIELD),
    "Sum of everything": lambda: _draw(torch.sum, (1024, 1024)),
    "Sum of columns": lambda: _draw(lambda x: x.sum(0), (1024, 1024)),
    "Lengths of 3-vectors": lambda: _draw(lambda x: (x * x).sum(-1).sqrt(), (262144, 3)),
    "Add a transpose": lambda: _draw(lambda x: x + x.T, (1000, 1000)),
    "Split and join": lambda: _draw(lambda x: torch.cat(x.chunk(2, -1)[::-1], -1) * 2, TOKENS),
    "Gated GELU": lambda: _draw(lambda a, b: functional.gelu(a) * b + a, TOKENS, TOKENS),
    "Activation, channels_last": lambda: _put_channels_last(
        nn.Sequential(nn.SiLU(), nn.Tanh()), IMAGES
    ),
    "Pick channels": lambda: _draw(lambda x: x[:, [5, 3, 60, 8]] * 2, FIELD),
    "Change 4 channels": lambda: _draw(_Channels(4, torch.tanh), FIELD),
    "Change 48 channels": lambda: _draw(_Channels(48, _ramp), FIELD),
    "Assign to two rings": lambda: _draw(_zero_poles, FIELD),
    "Piecewise ramp": lambda: _draw(_ramp, FIELD),
    "Clamp, log": lambda: _draw(lambda x: x.clamp(min=0.1).log(), FIELD),
    "Arc tangent": lambda: _draw(lambda x: (x * 2 + 1).atan() * x, FIELD),
    "Standardise by var": lambda: _draw(_standardise, FIELD),
    "Scale by amax": lambda: _draw(lambda x: x / x.abs().amax((2, 3), keepdim=True), FIELD),
    "Softmax of channels": lambda: _draw(lambda x: (x * 2).softmax(1) * x, FIELD),
    "Differences by roll": lambda: _draw(lambda x: (x.roll(1, -1) - x.roll(-1, -1)) / 2, FIELD),
    "Symmetrise by flip": lambda: _draw(lambda x: (x + x.flip(-2, -1)) / 2, FIELD),
    "Reflecting pad": lambda: _draw(lambda x: functional.pad(x * x, [2] * 4, "reflect"), FIELD),
    "Average pooling": lambda: _draw(nn.Sequential(nn.GELU(), nn.AvgPool2d(2)), FIELD),
    "Max pooling": lambda: _draw(nn.Sequential(nn.ReLU(), nn.MaxPool2d(3, 2, 1)), FIELD),
    "Pooling, channels_last": lambda: _put_channels_last(
        nn.Sequential(nn.ReLU(), nn.AvgPool2d(3, 1, 1)), IMAGES
    ),
    "Circular 3 x 3, BatchNorm": lambda: _draw(_build_residual(3, 1), FIELD),
    "Depthwise 7 x 7, BatchNorm": lambda: _draw(_build_residual(7, 64), FIELD),
    "Filter by rfft": lambda: _draw(_filter_rings, FIELD),
    "Power by rfft2": lambda: _draw(lambda x: torch.fft.rfft2(x).abs() ** 2, FIELD),
    "Complex quotient": lambda: _draw(lambda a, b: a / b + a, (512, 512), (512, 512), **COMPLEX),
    "Tiny arithmetic": lambda: _draw(lambda x: (x * 2 + 1).tanh(), (4, 4)),
    "Tiny MLP": lambda: _draw(_build_mlp(nn.Linear, 8, 16), (2, 8)),
}


def time_calls(calls: list[Callable[[], object]]) -> list[float]:
    """The best CPU time of each, in seconds, taken in turns."""

    def measure(call: Callable[[], object], count: int) -> float:
        start = time.process_time()
        for _ in range(count):
            call()
        return (time.process_time() - start) / count

    warm = [min(measure(call, 1) for _ in range(3)) for call in calls]
    count = 1 + int(SHORTEST_ROUND / max(warm))
    rounds = [[measure(call, count) for call in calls] for _ in range(ROUNDS)]
    return list(map(min, zip(*rounds, strict=True)))


def has_lost(eager: float, captured: float, ours: float) -> bool:
    return ours > NOISE * max(eager, captured)


def compare(workload: Workload, trains: bool) -> list[float]:
    """The times of eager code, of the back end "eager", and of the back end "sphere"."""
    model, inputs = workload
    leaves = [x.requires_grad_(trains) for x in inputs]
    leaves += model.parameters() if isinstance(model, nn.Module) else []
    cotangent = torch.randn_like(model(*inputs))

    def prepare(form: Callable[..., Tensor]) -> Callable[[], object]:
        if trains:
            return lambda: torch.autograd.grad(form(*inputs), leaves, cotangent)
        return lambda: form(*inputs)

    torch.compiler.reset()
    # Each back end gets a function of its own, so that neither checks the other's guards first.
    forms = [
        model,
        torch.compile(lambda *given: model(*given), backend="eager"),
        torch.compile(lambda *given: model(*given), backend="sphere"),
    ]
    with torch.set_grad_enabled(trains):
        calls = list(map(prepare, forms))
        times = time_calls(calls)
        # A loss that is only noise does not last.
        for _ in range(ATTEMPTS - 1):
            if has_lost(*times):
                times = list(map(min, times, time_calls(calls)))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the workloads with one of these words")
    parser.add_argument("--autocast", action="store_true", help="run under bf16 autocast")
    parser.add_argument("--explain", action="store_true", help="say who runs each op")
    options = parser.parse_args()
    torch.set_num_threads(1)
    print("| Workload | Eager, ms | Speed-up | Training: eager, ms | Speed-up |\n|" + " --- |" * 5)
    lost = []
    for name, make in WORKLOADS.items():
        if options.words and not any(word in name for word in options.words):
            continue
        workload, cells = make(), []
        with torch.autocast("cpu", enabled=options.autocast, cache_enabled=False):
            for trains in (False, True):
                eager, captured, ours = compare(workload, trains)
                cells += [f"{1e3 * eager:.3f}", f"{eager / ours:.2f}"]
                if has_lost(eager, captured, ours):
                    lost.append(name + " (training)" * trains)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
            if options.explain:
                print(th.explain(workload.model, *workload.inputs))
    if lost:
        raise SystemExit("\nSlower than eager code: " + "; ".join(lost))


if __name__ == "__main__":
    main()
