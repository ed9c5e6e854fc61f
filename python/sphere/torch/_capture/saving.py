"""Splits the joint graph into a forward and a backward pass, without saving needless copies.

A layer saves a copy of its input in case that changes in place, which cannot happen inside the
graph. PyTorch saves the operands of an `einsum` as it has transposed them for its `bmm`, whereas
sphere's product reads the originals where they lie.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch._functorch.partitioners import default_partition
from torch.fx import Graph, GraphModule, Node
from torch.multiprocessing.reductions import StorageWeakRef

from sphere.torch._capture.indices import mark_data
from sphere.torch._capture.nodes import (
    get_output,
    get_packet,
    is_layer,
    is_next_to_layer,
    list_tensors,
    trace_back,
)
from sphere.torch._capture.rewrites import count_in_floats

aten = torch.ops.aten


def _is_forward(node: Node) -> bool:
    return node.meta.get("partitioner_tag") == "is_forward"


def _list_backward_readers(node: Node) -> list[Node]:
    return [user for user in node.users if user.op != "output" and not _is_forward(user)]


def _list_storages(nodes: Sequence[object]) -> set[StorageWeakRef]:
    tensors = [x for node in nodes if isinstance(node, Node) for x in list_tensors(node)]
    return {StorageWeakRef(x.untyped_storage()) for x in tensors if x.layout == torch.strided}


def _repeat_copies(product: Any, changeable: set[StorageWeakRef]) -> None:
    """Makes the backward pass rearrange the operands of `product` again, instead of saving them."""
    for operand in product.args:
        source, *steps = trace_back(operand)
        readers = _list_backward_readers(operand)
        if not readers or _list_storages([source]) & changeable:
            continue
        with product.graph.inserting_before(min(readers)):
            copy = source
            for step in steps:
                copy = product.graph.call_function(step.target, (copy, *step.args[1:]), step.kwargs)
                copy.meta = step.meta | {"partitioner_tag": "is_backward"}
        for reader in readers:
            reader.replace_input_with(operand, copy)


def _repeat_activation(activation: Any) -> None:
    """Makes the backward pass compute `activation` again from its input, which it saves anyway.

    That fuses into the gradient of the convolution that follows, and halves what an MLP saves of
    its hidden layer.
    """
    readers = _list_backward_readers(activation)
    is_for_convolutions = all(get_packet(x) is aten.convolution_backward for x in readers)
    if not readers or not is_for_convolutions or not _list_backward_readers(activation.args[0]):
        return
    with activation.graph.inserting_before(min(readers)):
        copy = activation.graph.node_copy(activation)
    copy.meta = activation.meta | {"partitioner_tag": "is_backward"}
    for reader in readers:
        reader.replace_input_with(activation, copy)


def _lay_out_like(gradient: Any, weight: Node) -> Node:
    """Returns `gradient` in its weight's layout, into which autograd would otherwise copy it."""
    (y,), (x,) = list_tensors(gradient), list_tensors(weight)
    if y.is_contiguous() or not x.is_contiguous():
        return gradient
    options = {"memory_format": torch.contiguous_format}
    with gradient.graph.inserting_after(gradient):
        copy: Node = gradient.graph.call_function(aten.clone.default, (gradient,), options)
    copy.meta = gradient.meta | {"val": y.clone(**options)}
    return copy


def _drop_copies(layer: Any, changeable: set[StorageWeakRef]) -> None:
    while get_packet(copy := layer.args[2][0]) is aten.clone:
        source = copy.args[0]
        is_shield = _list_storages([copy, source]) & changeable
        if is_shield or not all(list_tensors(x)[0].is_contiguous() for x in (copy, source)):
            return
        copy.replace_all_uses_with(source)
        layer.graph.erase_node(copy)


def _tag_forward_pass(graph: Graph) -> None:
    """Older releases of PyTorch tag only the ops of the backward pass."""
    if not any(map(_is_forward, graph.nodes)):
        for node in graph.nodes:
            if node.op == "call_function":
                node.meta.setdefault("partitioner_tag", "is_forward")


def _list_weights(given: Sequence[object], examples: Any, options: Any) -> Sequence[int]:
    """Returns the positions of the parameters, which older releases of PyTorch do not pass on."""
    if "static_lifetime_input_indices" in options:
        return options["static_lifetime_input_indices"] or ()
    # The positions shift where the tracer merges inputs that share memory.
    is_aligned = len(given) == len(examples[0])
    return [i for i, x in enumerate(given) if is_aligned and isinstance(x, torch.nn.Parameter)]


def split_passes(given: Sequence[object], joint: GraphModule, examples: Any, **options: Any) -> Any:
    """Serves as the `partition_fn` of AOTAutograd, after the operands that Dynamo has `given`."""
    _tag_forward_pass(joint.graph)
    output: Any = get_output(joint.graph)
    inputs, results = joint.graph.find_nodes(op="placeholder"), list(output.args[0])
    count, weights = options["num_fwd_outputs"], _list_weights(given, examples, options)
    # The caller may write into these before the backward pass, which a saved copy allows.
    changeable = _list_storages([x for i, x in enumerate(inputs) if i not in weights])
    changeable |= _list_storages(results[:count])
    for layer in [node for node in joint.graph.nodes if is_layer(node) and _is_forward(node)]:
        _drop_copies(layer, changeable | _list_storages(inputs))
    # Without a layer of sphere's, the backward pass may well be left to PyTorch.
    if any(map(is_layer, joint.graph.nodes)):
        for node in list(filter(_is_forward, joint.graph.nodes)):
            if get_packet(node) in (aten.gelu, aten.silu):
                _repeat_activation(node)
    products = list(filter(is_next_to_layer, joint.graph.nodes))
    for product in filter(_is_forward, products):
        _repeat_copies(product, changeable)
    for i, y in enumerate(results[count:]):
        if i in weights and y is not None and trace_back(y)[0] in products:
            output.replace_input_with(y, _lay_out_like(y, inputs[i]))
    count_in_floats(joint.graph)
    mark_data(joint.graph)
    joint.recompile()
    return default_partition(joint, examples, **options)
