"""Everyday ops of PyTorch in families, as expressions of two fields `x` and `y`.

The fields are `[batch, channels, rings, longitudes]`, with at least 5 entries on the last 3 axes.
`i` holds three different indices below 5, `j` holds six with repeats, and `m` is a mask of points.
"""

import random

import torch
from torch import nn

FAMILIES = {
    "reads": [
        "x[:, i]",
        "x[..., j, :]",
        "x[..., -1 - j]",
        "x[:, [4, 0, 2]]",
        "x[:, i, :, j[:3]]",
        "x[:, :, i[:, None], j]",
        "x[:, j.view(2, 3), i]",
        "x[:, (i + 1) % 5]",
        "x.index_select(1, j)",
        "x.gather(3, j.expand(*x.shape[:3], 6))",
        "x.gather(1, j.view(1, 2, 3, 1))",
        "x.flip(2)",
        "x.flip((1, -1))",
        "x.roll(3, -1)",
        "x.roll((-1, 7), (1, 2))",
        "x.roll(2)",
    ],
    "writes": [
        "put(x, (ALL, i), y[:, :3])",
        "put(torch.zeros_like(x), (..., i), y[..., 1:4])",
        "put(x, (ALL, i, ALL, j[:3]), 0.5)",
        "put(x, (ALL, slice(1, 3)), y[:, :2])",
        "put(x, (..., slice(None, None, 2)), y[..., :1])",
        "put(x, (ALL, ALL, -1), y[:, :, 0])",
        "put(x, (..., 2), 1.5)",
        "put(x, y > 0, 0.25)",
        "put(x, (..., m), -1.0)",
        "x.index_add(1, j, y[:, :1].expand(-1, 6, -1, -1), alpha=2)",
        "x.index_copy(2, i, y[:, :, :3])",
        "x.index_fill(3, i, 2.0)",
        "x.scatter(3, i.expand(*x.shape[:3], 3), y[..., :3])",
        "x.scatter(1, i.view(1, 3, 1, 1), 3.0)",
        "x.scatter_add(2, j.view(1, 2, 3, 1), y[:1, :2, :3, :1])",
    ],
    "choices": [
        "torch.where(x > 0, x * x, 0.0)",
        "torch.where((x <= y) & ~(y < 0.1) | (x == 1), y, x)",
        "torch.where(m, x, y)",
        "x * (x >= 0.5) + (y != 0).to(x.dtype)",
        "(x > y) ^ m",
        "(x > 0)[:, 1:].flip(1)",
        "x.masked_fill(m, -2)",
        "(x + 0.125).clamp(min=0)",
        "x.clamp(-0.4, 0.9)",
        "x.clamp_max(0.1)",
        "torch.maximum(x, y)",
        "torch.minimum(x, y[:, :1])",
        "x.abs() * y.sign()",
        "x.nan_to_num(0.5, 2, -2)",
        "torch.where(x.isnan() | y.isinf(), 1.0, x)",
        "F.hardtanh(x)",
        "F.leaky_relu(x)",
    ],
    "functions": [
        "x.log()",
        "(x * x).log1p()",
        "x.expm1()",
        "x.abs() ** 1.5",
        "(x * x + 1) ** -0.5",
        "2**x",
        "x.floor() + y.round()",
        "F.softplus(x)",
        "F.elu(x)",
        "torch.lerp(x, y, 0.25)",
        "x.float().double().to(x.dtype)",
        "x.bool().to(y.dtype) * y",
        "torch.full_like(x, 2.5) * y + x.new_ones(x.shape[-1])",
        "x * torch.linspace(-1, 1, x.shape[-1], dtype=x.dtype).cos()",
        "x + torch.arange(x.shape[-2])[:, None]",
        "torch.cat([x, torch.zeros(x.shape, dtype=x.dtype)], 1)",
    ],
    "reductions": [
        "x.var((2, 3))",
        "x.var(1, correction=0, keepdim=True)",
        "x.std(-1)",
        "x.amax((-1, -2))",
        "x.amin(1, keepdim=True)",
        "x.max()",
        "(x > 1).any(-1)",
        "(x * m).sum() / m.sum(dtype=x.dtype)",
        "x.softmax(1)",
        "x.softmax(-1)",
        "x.log_softmax(2)",
        "F.batch_norm(x, *torch.arange(x[0, :, :2, 0].numel()).to(x).view(2, -1), *w[2:, :, 0, 0])",
    ],
    "windows": [
        "F.pad(x, (1, 2, 0, 3), value=0.5)",
        "F.pad(x, (-1, 2, 0, 0, 1, -2))",
        "F.pad(x, (2, 1, 1, 3), 'reflect')",
        "F.pad(x, (0, 0, 2, 2), 'replicate')",
        "F.pad(x, (2, 3, 0, 0), 'circular')",
        "F.pad(x, (1, 1, 2, 1), 'circular')",
        "F.avg_pool2d(x, 2)",
        "F.avg_pool2d(x, (3, 2), (2, 1), 1, ceil_mode=True)",
        "F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)",
        "F.adaptive_avg_pool2d(x, (3, 2))",
        "F.max_pool2d(x.detach(), 2)",
        "F.max_pool2d(y.detach(), (3, 2), 2, 1, (1, 2), ceil_mode=True)",
    ],
    "convolutions": [
        "F.conv2d(x, w, w[:, 0, 0, 0], padding=1)",
        "F.conv2d(x, w[..., :2], None, (2, 1), (0, 2), (1, 2))",
        "F.conv2d(x, w[0, :, None], groups=x.shape[1])",
        "F.conv1d(x[:, :, 0], w[:, :, 0], stride=2)",
        "F.conv_transpose2d(x, w.transpose(0, 1), None, 2, 1, (1, 0))",
        "F.conv_transpose2d(x[:, :4], w[:, :3], stride=(1, 3), dilation=2, groups=2)",
    ],
    "fourier": [
        "torch.fft.rfft(x)",
        "torch.fft.rfft(x, dim=2, norm='forward')",
        "torch.fft.irfft(torch.complex(x, y))",
        "torch.fft.irfft(torch.fft.rfft(x, norm='ortho')[..., :3], x.shape[-1], norm='ortho')",
        "torch.fft.irfft2(torch.fft.rfft2(x) * y[..., :1], x.shape[2:])",
        "torch.fft.ifft(torch.complex(x, y))",
    ],
    "complex": [
        "torch.complex(x, y) / torch.complex(y + 3, x)",
        "2j / torch.complex(x, y + 3)",
        "torch.complex(x, y).abs()",
        "torch.complex(x, y + 3).angle()",
        "torch.complex(x, y).exp()",
        "torch.complex(x, y) ** 2",
        "torch.polar(x.abs(), y).conj().imag * 2",
        "torch.where(x > 0, torch.complex(x, y), 1j * y)",
        "(x * (1 + 2j))[:, i].real + y[:, :3]",
        "put(torch.complex(x, y), (..., slice(2)), 1j)",
    ],
    # The back end leaves these to PyTorch, at least when it trains.
    "exports": [
        "F.max_pool2d(x, 3, 2, 1)",
        "F.avg_pool1d(x.flatten(2), 11)",
        "F.interpolate(x, scale_factor=2)",
        "F.interpolate(x, (7, 9), mode='bilinear')",
        "F.pixel_shuffle(x[:, :4], 2)",
        "F.scaled_dot_product_attention(x, y, y)",
        "F.normalize(x, dim=1)",
        "F.mish(x) + F.hardswish(y)",
        "F.embedding(j, x[0, 0])",
        "x.cumsum(2)",
        "x[..., :3].prod(-1)",
        "x.logsumexp(1)",
        "x.tril()",
        "torch.fft.fft(x, dim=1)",
        "x[..., :1].expand_as(x[..., :2]).std(-1)",
        "x.remainder(0.75)",
        "torch.atan2(x, y + 3)",
        "(x * m).sum() / m.sum()",
        "x.clamp(y - 0.125, y + 0.125)",
    ],
}


def put(x, place, values):
    x = x.clone()
    x[place] = values
    return x


class Expressions(nn.Module):
    """Returns the value of each expression. Its indices and its mask are buffers."""

    def __init__(self, expressions, shape, dtype):
        super().__init__()
        self.w = nn.Parameter(torch.randn(4, shape[1], 3, 3, dtype=dtype) / 4)
        self.register_buffer("i", torch.randperm(5)[:3].clone())
        self.register_buffer("j", torch.randint(5, (6,)))
        self.register_buffer("m", torch.rand(shape[2:]) < 0.5)
        scope = {"torch": torch, "F": nn.functional, "put": put, "ALL": slice(None)}
        self.compute = eval(f"lambda x, y, w, i, j, m: [{', '.join(expressions)}]", scope)

    def forward(self, x, y):
        return self.compute(x, y, self.w, self.i, self.j, self.m)


def draw(expressions, seed, dtype=torch.float64):
    """Returns a model and its inputs. Those have ties, and odd seeds have the channels last."""
    rng = random.Random(seed)
    torch.manual_seed(seed)
    shape = [rng.choice(extents) for extents in ((1, 2), (5, 6), (5, 7, 8), (6, 13, 17, 32))]
    layout = torch.channels_last if seed % 2 else torch.contiguous_format
    fields = torch.randn(2, *shape, dtype=torch.float64)
    fields = torch.where(torch.rand(fields.shape) < 0.2, (2 * fields).round() / 2, fields)
    inputs = [x.clamp(-2.5, 2.5).to(dtype, copy=True, memory_format=layout) for x in fields]
    return Expressions(expressions, shape, dtype), inputs
