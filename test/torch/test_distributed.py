"""`sphere.torch.distributed`, over gloo."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch_harmonics.distributed as peer

import sphere.torch as th
from conftest import ROOT
from sphere.torch import distributed as thd


@pytest.mark.slow
def test_four_ranks_with_uneven_shards(tmp_path):
    command = [sys.executable, Path(__file__).with_name("on_four_ranks.py")]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python"), "GLOO_SOCKET_IFNAME": "lo"}
    ranks = [
        subprocess.Popen([*command, str(rank), tmp_path / "meeting"], env=environment)
        for rank in range(4)
    ]
    try:
        assert [rank.wait(600) for rank in ranks] == [0] * 4
    finally:
        for rank in ranks:
            rank.kill()


@pytest.mark.parametrize(
    "name", [name for name in thd.__all__ if callable(getattr(peer, name, None))]
)
def test_signature(name):
    ours, theirs = (
        [(p.name, p.default) for p in inspect.signature(getattr(m, name)).parameters.values()]
        for m in (thd, peer)
    )
    assert [each for each in ours if each != ("exact", False)] == theirs


def test_without_groups_a_layer_is_the_serial_one():
    layer, x = thd.DistributedRealSHT(6, 12, grid="legendre-gauss"), torch.randn(2, 6, 12)
    assert (layer.lat_shapes, layer.m_shapes, layer.comm_size_polar) == ([6], [6], 1)
    assert torch.equal(layer(x), th.RealSHT(6, 12, grid="legendre-gauss")(x))
    assert thd.reduce_from_polar_region(x) is x
