"""Every stored case, with its gradients, through the classes and functions that made it."""

import json

import numpy as np
import pytest
import torch

import sphere.torch as th
from graphs import assert_close
from reference import REFERENCE, needs_reference
from sphere.torch import s2cnn, v08, v092

pytestmark = [needs_reference, pytest.mark.filterwarnings("ignore")]
PATHS = [*REFERENCE.glob("*/*/case.json"), *REFERENCE.glob("0.9.4/released/*/case.json")]
CASES = [path.parent for path in sorted(PATHS) if "kfac" not in path.parts]


def find(spec):
    # The cases that say 0.9.3 came from a snapshot that had the rules of 0.9.2.
    library = {"0.8.0": v08, "0.9.4": th}.get(spec["source"].split()[-1], v092)
    modules = [library, library.quadrature, library.distributed, s2cnn]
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
