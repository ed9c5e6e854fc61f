"""Models from PyPI, unedited. Each is built on whichever `torch_harmonics` its process finds."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch

Case = tuple[torch.nn.Module, torch.Tensor]


class Stranger(NamedTuple):
    build: Callable[[], Case]
    # The release of torch-harmonics that it needs.
    release: str = "0.9.4"


def _find(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def _build_example(name: str, shape: tuple[int, int]) -> Case:
    model = _find("torch_harmonics.examples.models", name)(img_size=shape)
    return model, torch.randn(1, 3, *shape)


class _Steps(torch.nn.Module):
    def __init__(self, solver: Any) -> None:
        super().__init__()
        self.solver = solver

    def forward(self, state: torch.Tensor) -> torch.Tensor:
        return self.solver.timestep(state, 4)


def _build_solver() -> Case:
    solver = _find("torch_harmonics.examples", "ShallowWaterSolver")(256, 512, 75.0, 86, 86)
    return _Steps(solver), solver.galewsky_initial_condition()


def _build_neuraloperator_sfno() -> Case:
    model = _find("neuralop.models.sfno", "SFNO")((64, 64), 3, 3, hidden_channels=64)
    return model, torch.randn(1, 3, 128, 256)


def _build_local_operator() -> Case:
    model = _find("neuralop.models.local_no", "LocalNO")((16, 16), 3, 3, 32, (128, 128))
    return model, torch.randn(1, 3, 128, 128)


def _build_ace() -> Case:
    settings = _find("fme.ace.registry.sfno", "SphericalFourierNeuralOperatorBuilder")
    network = _find("fme.ace.models.modulus.sfnonet", "SphericalFourierNeuralOperatorNet")
    parameters = settings(operator_type="dhconv", embed_dim=384, num_layers=4)
    model = network(params=parameters, in_chans=44, out_chans=50, img_shape=(90, 180))
    return model, torch.randn(1, 44, 90, 180)


STRANGERS = {
    "sfno": Stranger(partial(_build_example, "SphericalFourierNeuralOperator", (128, 256))),
    "lsno": Stranger(partial(_build_example, "LocalSphericalNeuralOperator", (129, 258))),
    "unet": Stranger(partial(_build_example, "SphericalUNet", (64, 128))),
    "transformer": Stranger(partial(_build_example, "SphericalTransformer", (64, 126))),
    "segformer": Stranger(partial(_build_example, "SphericalSegformer", (64, 128))),
    "solver": Stranger(_build_solver),
    "neuralop-sfno": Stranger(_build_neuraloperator_sfno, "0.8.0"),
    "neuralop-local": Stranger(_build_local_operator, "0.8.0"),
    "ace": Stranger(_build_ace, "0.8.0"),
}
