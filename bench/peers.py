"""Each workload in the other libraries, as a function of the graph's arguments as tensors."""

import functools
import importlib.util
import sys
import types
from typing import Any

import torch
import torch_harmonics
from torch.nn import functional
from torch_harmonics.disco import optimized_kernels_is_available

from harmonic_peers import Layer, build_ducc0_on_rings, build_sht_peers, build_so3_peers
from kfac_peers import build_kfac_peers
from workloads import ERA5, GAUSS, Workload


class Block(torch.nn.Module):
    """x + scale * mlp(convolution(x)), where the MLP has biases and GELU."""

    def __init__(self, convolution: Any, w1: Any, b1: Any, w2: Any, b2: Any, scale: Any) -> None:
        super().__init__()
        self.convolution = convolution
        self.w1, self.b1, self.w2, self.b2, self.scale = w1, b1, w2, b2, scale

    def forward(self, x: Any) -> Any:
        hidden = functional.conv2d(self.convolution(x), self.w1[..., None, None], self.b1)
        y = functional.conv2d(functional.gelu(hidden), self.w2[..., None, None], self.b2)
        return x + self.scale[:, None, None] * y


def load_torch_harmonics() -> Any:
    if not optimized_kernels_is_available():
        raise SystemExit("torch-harmonics lacks its compiled kernels, so the ratios would be false")
    return torch_harmonics


def build_peers(workload: Workload, leaves: list[Any]) -> dict[str, Layer]:
    x, *weights = leaves
    if workload.rings:
        return {"ducc0": build_ducc0_on_rings(x.detach().numpy(), workload.rings)}
    if workload.name.startswith("sht_"):
        return build_sht_peers(x, with_tables="torch-harmonics" in workload.rivals)
    if workload.name.startswith("so3_"):
        return build_so3_peers(x)
    if workload.name.startswith("kfac_"):
        return build_kfac_peers(*leaves)
    models = {"torch-harmonics": build_model(load_torch_harmonics(), workload, weights)}
    disco, fme = workload.disco, _import_fme_convolution()
    if fme and disco and workload.name.startswith("disco_") and not disco.transposed:
        models["fme"] = disco.build(fme, "morlet")
        models["fme"].weight = weights[0]
    return {name: functools.partial(model, x) for name, model in models.items()}


def build_model(library: Any, workload: Workload, weights: list[Any]) -> Any:
    """`library` has the layers of torch-harmonics."""
    layers = []
    if workload.resamples:
        layers.append(library.ResampleS2(*GAUSS[1], *ERA5[1], GAUSS[0], ERA5[0]))
    if disco := workload.disco:
        kind = (
            "DiscreteContinuousConvTransposeS2" if disco.transposed else "DiscreteContinuousConvS2"
        )
        layers.append(disco.build(getattr(library, kind), "harmonic"))
        layers[-1].weight = weights[0]
    elif workload.is_block:
        layers.append(library.SpectralConvS2(GAUSS[1], GAUSS[1], 64, 64, 1, GAUSS[0], GAUSS[0]))
        layers[-1].weight = weights[0]
    model = torch.nn.Sequential(*layers)
    return Block(model, *weights[1:]) if workload.is_block else model


def restate_for_fme(graph: str) -> str:
    """fme has the rules of torch-harmonics 0.8, and Morlet in place of the harmonic basis."""
    return graph.replace("<harmonic, 3 x 3>", "<morlet, 3 x 3> rules v08")


def _import_fme_convolution() -> Any:
    """Skips the initialisers of fme and fme.core, which need an older torch-harmonics."""
    if "fme" not in sys.modules:
        spec = importlib.util.find_spec("fme")
        if spec is None or not spec.submodule_search_locations:
            return None
        root = spec.submodule_search_locations[0]
        for name, path in (("fme", root), ("fme.core", f"{root}/core")):
            sys.modules[name] = types.ModuleType(name)
            sys.modules[name].__path__ = [path]
    return importlib.import_module("fme.core.disco").DiscreteContinuousConvS2
