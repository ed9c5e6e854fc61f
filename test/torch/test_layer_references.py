"""Every stored case, with its gradients, through the classes and functions that made it."""

import json

import numpy as np
import pytest
import torch

import sphere.torch as th
from graphs import assert_close
from reference import REFERENCE, needs_reference
from sphere.torch import distributed, s2cnn, v08

pytestmark = [needs_reference, pytest.mark.filterwarnings("ignore")]
CASES = [
    path.parent for path in sorted(REFERENCE.glob("*/*/case.json")) if "kfac" not in path.parts
]


def find(spec):
    modules = [th, th.quadrature, distributed, s2cnn]
    if spec["source"].endswith("0.8.0"):
        modules = [v08, v08.distributed]
    found = next(getattr(module, spec["op"]) for module in modules if hasattr(module, spec["op"]))
    return found.apply if spec["op"].endswith("_real") else found


@pytest.mark.parametrize("folder", CASES, ids=lambda f: f"{f.parent.name}/{f.name}")
def test_case(folder):
    def load(name):
        return torch.from_numpy(np.load(folder / f"{name}.npy"))

    spec = json.loads((folder / "case.json").read_text())
    made = find(spec)
    arguments = {k: tuple(v) if isinstance(v, list) else v for k, v in spec["args"].items()}
    leaves = {name: load(name).requires_grad_() for name in spec["inputs"]}
    if isinstance(made, type):
        layer = made(**arguments)
        layer.load_state_dict({name: load(name) for name in spec["params"]}, assign=True)
        results = layer(*leaves.values())
        leaves |= layer.named_parameters()
    else:
        results = made(*leaves.values(), **arguments)
    results = [results] if len(spec["outputs"]) == 1 else results
    for name, got in zip(spec["outputs"], results, strict=True):
        assert_close(np.asarray(got.detach() if leaves else got), load(name), spec["rtol"], name)
    if leaves:
        results[0].backward(load(f"grad_{spec['outputs'][0]}"))
    for name, leaf in leaves.items():
        assert_close(
            leaf.grad.numpy(), load(f"grad_{name}"), spec["rtol"], f"the gradient of {name}"
        )
