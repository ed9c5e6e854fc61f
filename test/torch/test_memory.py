"""Memory goes when its layer goes, and does not grow with the number of shapes."""

import copy
import gc
import pickle

import pytest
import torch

import sphere.torch as th
from sphere.torch import _compiled

SHAPE = (7, 10)


def count_programs():
    gc.collect()
    return sum(type(each) is _compiled.Compiled for each in gc.get_objects())


def make_layer():
    return th.SpectralConvS2(SHAPE, SHAPE, 2, 2, 1, "lobatto", "lobatto")


def train(model, batch):
    model(torch.randn(batch, 2, *SHAPE)).sum().backward()


def test_all_shapes_share_one_workspace():
    layer, before = make_layer(), count_programs()
    for batch in (1, 3, 2):
        train(layer, batch)
    assert count_programs() == before + 6
    assert len(_compiled._idle) == 1
    del layer
    assert count_programs() == before
    assert not _compiled._idle


@pytest.mark.parametrize("make_copy", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_programs_go_with_the_last_layer_that_uses_them(make_copy):
    layer, before = make_layer(), count_programs()
    train(layer, 1)
    layer = make_copy(layer)
    assert count_programs() == before + 2
    y = layer(torch.randn(2, 2, *SHAPE))
    del layer
    y.sum().backward()
    del y
    assert count_programs() == before


def test_the_programs_of_a_compiled_model_go_with_it():
    torch.compiler.reset()
    model, before = torch.nn.Sequential(make_layer(), torch.nn.Tanh()), count_programs()
    train(torch.compile(model, backend="sphere"), 2)
    assert count_programs() == before + 2
    del model
    gc.collect()
    assert count_programs() == before


def test_only_so_many_shapes_are_kept(monkeypatch):
    monkeypatch.setattr("sphere.torch._programs._MOST_FOR_A_FORMULA", 2)
    layer, before = th.ResampleS2(*SHAPE, 3, 4), count_programs()
    for batch in range(1, 5):
        layer(torch.randn(batch, *SHAPE))
    assert count_programs() == before + 2
