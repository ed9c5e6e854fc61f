"""Seeded random PyTorch programs around sphere's layers, as Python source."""

import random

import torch
from torch import nn

import sphere.torch as th

SHAPE, CHANNELS, GAUSS = (4, 8), 3, "legendre-gauss"
FIELD = f"reshape(-1, {CHANNELS}, *{SHAPE})"

# `a` and `b` are earlier values, `i` and `j` are axes, and `step` changes in every call.
VIEWS = [
    "{a}.transpose({i}, {j})",
    "{a}.mT",
    "{a}.movedim({i}, {j})",
    "{a}[:, 1:]",
    "{a}[..., ::2]",
    "{a}[1:]",
    "{a}.select({i}, -1)",
    "{a}.select(-1, step % 2)",
    "{a}.flatten({i})",
    "{a}.unsqueeze({i})",
    "{a}.view(-1, {a}.shape[-1])",
    "{a}.reshape({a}.shape[0], -1)",
    "{a}.chunk(2, {i})[-1]",
    "{a}.unbind(1)[0]",
    "{a}[:, :1].expand_as({a})",
    "{a}.diagonal(0, -2, -1)",
    "{a}.detach()",
    "{a}.contiguous()",
    "{a}.clone()",
    "({a} * 2).as_strided((2, 2), (1, 2))",
]
ARITHMETIC = [
    "{a} + {b}",
    "{a} * {b}",
    "torch.sub({a}, {b}, alpha=2)",
    "{a} / ({b} * {b} + 1)",
    "1 - {a}",
    "{a} * step",
    "{a} / {a}.shape[0]",
    "{a}.tanh()",
    "F.gelu({a})",
    "F.silu({a})",
    "F.leaky_relu({a} + 0.1)",
    "{a}.sum({i})",
    "{a}.mean({i}, keepdim=True)",
    "{a} @ {b}.mT",
    "torch.einsum('ab...,cb...->c...a', {a}, {b})",
    "torch.cat([{a}, {b}], {i})",
    "torch.stack([{a}, {b}], {i})",
    "{a}.repeat(*[1] * ({a}.dim() - 1), 2)",
    "F.layer_norm({a}, {a}.shape[-1:], eps=0.1)",
    "F.softplus({a})",
    "{a}.cumsum({i})",
    "{a}.softmax({i})",
    "torch.where({a} > 0.123, {a}, {b})",
    "{a}.clamp(-0.123, 0.987)",
    "{a}[:, [1, 0, 1]]",
    "{a}.flip({i})",
    "{a}.roll(1, {i})",
    "{a}.var({i}, correction=0)",
    "F.pad({a}, (1, 2))",
    "torch.full_like({a}, 0.5)",
    "torch.fft.irfft(torch.fft.rfft({a}, dim={i}), dim={j})",
]
FOR_PYTORCH = [
    "F.logsigmoid({a})",
    "{a}.logcumsumexp({i})",
    "{a}.roll(step, {i})",
    "F.scaled_dot_product_attention({a}, {b}, {b})",
]
LAYERS = [
    *(
        f"layers.{name}({{a}}.{FIELD})"
        for name in ("disco", "transposed", "spectral", "mix", "norm", "quadrature")
    ),
    f"layers.disco({{a}}.{FIELD}.contiguous(memory_format=torch.channels_last))",
    f"layers.mix({{a}}.{FIELD}.contiguous(memory_format=torch.channels_last))",
    f"layers.disco(layers.resample({{a}}.{FIELD}))",
    "layers.isht(torch.einsum('bixy,bjxy->ijxy', layers.sht({a}), layers.sht({b}).conj()) / 9)",
    "layers.linear({a})",
    "layers.resample({a})",
    "layers.isht(layers.sht({a}).conj() * (1 + 2j))",
    "torch.view_as_real(layers.sht({a}))",
    "layers.sht({a}).conj().imag",
    "th.pad({a}, (1, -1), 'circular')",
]
STATEMENTS = [
    "{a}.mul_(0.5)",
    "{a}.add_({b}.clone())",
    "{a}[..., 0] = 0.25",
    "{a}[:, :1] += step",
    "{a}[:, [1, 0]] = {b}[:, :2].clone()",
    "{a}.copy_({b}.clone())",
    "{a} += layers.disco({a})",
    *["torch._dynamo.graph_break()"] * 3,
]


def make_layers():
    torch.manual_seed(0)
    disco = (CHANNELS, CHANNELS, SHAPE, SHAPE, 2, "harmonic")
    return nn.ModuleDict(
        {
            "disco": th.DiscreteContinuousConvS2(*disco, theta_cutoff=1.2),
            "transposed": th.DiscreteContinuousConvTransposeS2(*disco, theta_cutoff=1.2),
            "spectral": th.SpectralConvS2(SHAPE, SHAPE, CHANNELS, CHANNELS, 1, GAUSS, GAUSS),
            "resample": th.ResampleS2(*SHAPE, *SHAPE, GAUSS),
            "sht": th.RealSHT(*SHAPE, grid=GAUSS),
            "isht": th.InverseRealSHT(*SHAPE, grid=GAUSS),
            "quadrature": th.QuadratureS2(SHAPE, normalize=True),
            "mix": nn.Conv2d(CHANNELS, CHANNELS, 1),
            "norm": nn.GroupNorm(1, CHANNELS, eps=0.1),
            "linear": nn.Linear(SHAPE[1], SHAPE[1]),
        }
    ).double()


def define(lines, results):
    body = "".join(f"    {line}\n" for line in [*lines, f"return {', '.join(results)},"])
    source = f"def program(layers, v0, v1, step):\n{body}"
    scope = {"torch": torch, "F": nn.functional, "th": th}
    exec(source, scope)
    return scope["program"], source


def find_aliases(tensors):
    """For each tensor, the first one with the same storage, and how far behind that it starts."""
    storages = [x.untyped_storage().data_ptr() for x in tensors]
    firsts = [storages.index(storage) for storage in storages]
    return [(i, x.data_ptr() - tensors[i].data_ptr()) for i, x in zip(firsts, tensors, strict=True)]


def observe(program, layers, batch, step, is_training):
    """All that a caller can see: results, changed inputs, strides, aliases and gradients."""
    generator = torch.Generator().manual_seed(batch)
    leaves = [
        torch.randn(batch, CHANNELS, *shape, dtype=torch.float64, generator=generator)
        for shape in (SHAPE, SHAPE[::-1])
    ]
    with torch.set_grad_enabled(is_training):
        inputs = [leaves[0].requires_grad_() * 1, leaves[1].requires_grad_().mT * 1]
        tensors = [*inputs, *program(layers, *inputs, step)]
        loss = sum((x + i).sin().sum() for i, x in enumerate(tensors))
    variables = [*leaves, *layers.parameters()] if is_training else []
    return {
        "values": [x.detach() for x in tensors],
        "strides": [
            [s for s, n in zip(x.stride(), x.shape, strict=True) if n > 1] for x in tensors
        ],
        "aliases": find_aliases(tensors),
        "gradients": variables and torch.autograd.grad(loss, variables, materialize_grads=True),
    }


def draw(seed, layers):
    """Returns the function, its source, and calls to make. Eager PyTorch can make all of them."""
    rng = random.Random(seed)
    is_training = rng.random() < 0.7
    batches = rng.choice([(4, 3, 4), (2, 5, 1), (3, 3, 2)])
    calls = [(batch, step, is_training) for step, batch in enumerate(batches, 2)]
    lines, names = [], ["v0", "v1"]

    def is_valid(lines, results):
        try:
            seen = [observe(define(lines, results)[0], layers, *call) for call in calls]
        except (RuntimeError, IndexError):
            return False
        return all(0 < x.numel() < 5000 and x.abs().max() < 1e3 for s in seen for x in s["values"])

    length = rng.randint(4, 10)
    while len(lines) < length:
        family = rng.choice([VIEWS, VIEWS, ARITHMETIC, ARITHMETIC, FOR_PYTORCH, LAYERS, STATEMENTS])
        family = LAYERS if len(lines) == seed % 3 else family
        line = rng.choice(family).format(
            a=rng.choice(names[-3:]),
            b=rng.choice(names),
            i=rng.randint(-3, 2),
            j=rng.randint(-2, 1),
        )
        made = [] if family is STATEMENTS else [f"v{len(names)}"]
        line = " = ".join([*made, line])
        if is_valid([*lines, line], names + made):
            lines.append(line)
            names += made
    return *define(lines, [names[-1], *rng.sample(names, rng.randint(1, 3))]), calls
