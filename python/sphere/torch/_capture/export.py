"""Turns a model's forward pass into one graph, which runs without PyTorch."""

from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves

from sphere import Graph
from sphere.torch._capture.obstacles import find_obstacle, list_tensors
from sphere.torch._capture.recorder import Recorder, faking


def export(model: torch.nn.Module, /, *inputs: torch.Tensor) -> Graph:
    """Turns the forward pass of a model into one `sphere.Graph`, which runs without PyTorch.

    The graph can be compiled, sharded with its methods `mesh`, `shard_input` and `shard_output`, or
    saved as an `.mlir` file from its `text()`. The model is traced and not run, so its tensors and
    the inputs may be on the `meta` device.

    Args:
        model: The module to export. Sphere must have all of its ops; `explain` lists those that it
            lacks.
        *inputs: Examples of the model's inputs. The graph is for their shapes and types only.

    Returns:
        The graph. Its arguments are `input0`, `input1` and so on, followed by the parameters and
        buffers that the model reads, under their names in the model. Their values are not in the
        graph. Its results are `output0`, `output1` and so on.

    Raises:
        RuntimeError: If sphere cannot run one of the ops, or if the model reads a tensor that is
            not an input, a parameter or a buffer.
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
            raise RuntimeError(
                "cannot export a model that reads a tensor other than its inputs, parameters "
                "and buffers; make that tensor a buffer with register_buffer"
            )
        if isinstance(node.target, torch._ops.OpOverload) and (
            obstacle := find_obstacle(node, devices=("cpu", "cuda", "meta"))
        ):
            raise RuntimeError(f"cannot export {node.target}, because {obstacle}")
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
