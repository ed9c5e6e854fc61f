"""The layers show in PyTorch's profiler and in its counter of operations."""

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import sphere.torch as th

SHAPE = (9, 16)


def list_events(call):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        call()
    return {event.key for event in profile.key_averages() if event.key.startswith("sphere::")}


def test_the_profiler_names_both_passes():
    layer, x = th.DiscreteContinuousConvS2(2, 2, SHAPE, SHAPE, 3), torch.randn(1, 2, *SHAPE)
    assert list_events(torch.no_grad()(lambda: layer(x))) == {"sphere::disco_conv"}
    names = {"sphere::disco_conv", "sphere::disco_conv gradient"}
    assert list_events(lambda: layer(x).sum().backward()) == names


@pytest.mark.skipif(torch.__version__ < "2.6", reason="this PyTorch has only eager layers")
def test_the_profiler_names_the_layers_of_a_stretch():
    layer, x = th.DiscreteContinuousConvS2(2, 2, SHAPE, SHAPE, 3), torch.randn(1, 2, *SHAPE)
    compiled = torch.compile(torch.nn.Sequential(layer, torch.nn.GELU()), backend="sphere")
    compiled(x)
    assert any("disco_conv" in name for name in list_events(lambda: compiled(x)))


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_a_wide_layer_counts_its_products(device):
    layer = th.DiscreteContinuousConvS2(256, 384, SHAPE, SHAPE, 3).to(device)
    x = torch.randn(2, 256, *SHAPE, device=device, requires_grad=True)
    products = 2 * layer.weight.numel() * x[:, 0].numel()
    with FlopCounterMode(display=False) as counter:
        y = layer(x)
        assert products <= counter.get_total_flops() < 1.3 * products
        y.sum().backward()
    assert 3 * products <= counter.get_total_flops() < 3 * 1.3 * products
