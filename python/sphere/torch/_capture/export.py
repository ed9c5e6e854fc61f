"""A model's forward pass as one graph, which runs without PyTorch."""

from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves

from sphere import Graph
from sphere.torch._capture.obstacles import find_obstacle, list_tensors
from sphere.torch._capture.recorder import Recorder, faking


def export(model: torch.nn.Module, /, *inputs: torch.Tensor) -> Graph:
    """The forward pass for these shapes, as one graph; its `text()` is an `.mlir` file.

    The arguments are `input0`, `input1`, ..., then the parameters and buffers that it reads, under
    their names in the model. The results are `output0`, `output1`, and so on.
    """
    state = dict(model.named_parameters()) | dict(model.named_buffers())

    def call(*tensors: torch.Tensor) -> Any:
        given = dict(zip(state, tensors[len(inputs) :], strict=True))
        return tree_leaves(torch.func.functional_call(model, given, tensors[: len(inputs)]))

    tensors = [x.detach() for x in (*inputs, *state.values())]
    with (
        torch.no_grad(),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False),
    ):
        trace = make_fx(torch.func.functionalize(call), None, "fake", _allow_non_fake_inputs=True)
        module = trace(*tensors)
    module.graph.eliminate_dead_code()
    module.recompile()
    for node in module.graph.nodes:
        if node.op == "get_attr":
            raise RuntimeError("the model reads a tensor that is no parameter, buffer or input")
        if isinstance(node.target, torch._ops.OpOverload) and (
            obstacle := find_obstacle(node, devices=("cpu", "cuda", "meta"))
        ):
            raise RuntimeError(f"cannot export {node.target}: {obstacle}")
    names = [*(f"input{i}" for i in range(len(inputs))), *state]
    with faking():
        recorder, examples = Recorder(), []
        for name, node in zip(names, module.graph.find_nodes(op="placeholder"), strict=True):
            (x,) = list_tensors(node)
            examples.append(
                torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=x.device)
            )
            if node.users or len(examples) <= len(inputs):
                recorder.add_input(name, examples[-1])
        with recorder:
            results = module.forward(*examples)
        return recorder.finish([recorder.read(y) for y in results if isinstance(y, torch.Tensor)])
