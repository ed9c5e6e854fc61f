"""Each namespace has the numbers of its release, and a pickled layer keeps those that it had."""

import importlib
import math
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

import sphere.torch as th
from sphere.torch import v08, v090, v092

pytestmark = pytest.mark.filterwarnings("ignore")
GAUSS = "legendre-gauss"
LIBRARIES = [th, v092, v090, v08]


def list_classes(library, name):
    return [getattr(library, name), getattr(library.distributed, f"Distributed{name}")]


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_default_cutoff_follows_the_grid_of_the_centres(library):
    grids = {"grid_in": GAUSS, "grid_out": "lobatto"}
    for name, rings, grid in (("S2", 6, "lobatto"), ("TransposeS2", 9, GAUSS)):
        widest = th.quadrature.precompute_latitudes(rings, grid)[0].diff().max().item()
        for kind in list_classes(library, f"DiscreteContinuousConv{name}"):
            layer = kind(1, 1, (9, 8), (6, 8), 3, **grids)
            assert layer.theta_cutoff == (widest if library is th else math.pi / (rings - 1))
    with pytest.raises(ValueError, match="one ring has no spacing"):
        library.DiscreteContinuousConvS2(1, 1, (4, 8), (1, 8), 3, grid_out=GAUSS)


@pytest.mark.parametrize("library", LIBRARIES)
def test_halfway_between_two_angles(library):
    x = torch.tensor([3.1, -3.1]).expand(2, 2)
    for kind in list_classes(library, "ResampleS2"):
        halfway = kind(2, 2, 2, 4, mode="bilinear-spherical")(x)[0, 1].item()
        assert halfway == pytest.approx(math.pi if library is th else 0, abs=1e-4)


def test_v092_has_every_name_and_module():
    modules = ["disco", "disco.convolution", "distributed", "distributed.utils", "quadrature"]
    for path in ["", *(f".{name}" for name in modules)]:
        new, old = (importlib.import_module(f"sphere.torch{v}{path}") for v in ("", ".v092"))
        assert [name for name in getattr(new, "__all__", ["init"]) if not hasattr(old, name)] == []


def test_old_attention_refuses_the_grids_that_it_got_wrong():
    with pytest.raises(ValueError, match=r"before 0\.9\.1 misplaces the caps"):
        v08.NeighborhoodAttentionS2(2, (5, 8), (3, 4))


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("pickles").glob("*.pt")))
def test_a_layer_that_a_release_pickled(path):
    """The file has layers, each with an input and its result then. Never change one: add a file."""
    for layer, x, y in torch.load(path, weights_only=False):
        assert_close(layer(x), y, rtol=1e-5, atol=1e-5, msg=str(layer))
