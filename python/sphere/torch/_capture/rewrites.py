"""Changes to a traced graph that keep its results, and let sphere take more of its ops."""

import operator

import torch
from torch._subclasses import FakeTensor
from torch.fx import Graph, GraphModule
from torch.utils._python_dispatch import _disable_current_modes

from sphere.torch._capture.nodes import get_packet, is_number, list_tensors
from sphere.torch._compiled import NUMPY_TYPES

aten = torch.ops.aten
_ARITHMETIC = (aten.add, aten.sub, aten.mul, aten.div)


def turn_numbers_into_tensors(graph: Graph) -> None:
    """Turns the changing numbers in arithmetic into tensors of no axes.

    In `x * step`, the step then becomes an input of the program. As a constant, each of its values
    would need a new program.
    """
    for node in list(graph.nodes):
        if get_packet(node) not in _ARITHMETIC or node.kwargs or not is_number(node.args[-1]):
            continue
        (y,), number = list_tensors(node), node.args[-1]
        if y.dtype in NUMPY_TYPES and len(node.args) == 2 and not is_number(node.args[0]):
            options = {
                "dtype": torch.promote_types(y.dtype.to_real(), torch.float32),
                "device": y.device,
            }
            # The number would widen a result of 16 bits that has no axes either.
            keeps_type = y.dim() > 0 or y.dtype.itemsize > 2
            if keeps_type and [x.dtype for x in list_tensors(node.args[0])] == [y.dtype]:
                with graph.inserting_before(node):
                    scalar = graph.call_function(aten.scalar_tensor.default, (number,), options)
                with y.fake_mode:
                    scalar.meta["val"] = torch.empty((), **options)
                node.target, node.args = node.target.overloadpacket.Tensor, (node.args[0], scalar)


def inline_literals(module: GraphModule) -> None:
    """Makes the number of an assignment such as `x[0] = 1.5` a constant of the program.

    The tracer keeps it as a tensor on the CPU, which a program on a GPU could not read.
    """
    for node in module.graph.find_nodes(op="get_attr"):
        x = operator.attrgetter(str(node.target))(module)
        if not isinstance(x, torch.Tensor):
            continue
        # Older releases of PyTorch leave this out.
        node.meta.setdefault("val", x)
        if x.dim() or not x.is_cpu or isinstance(x, FakeTensor):
            continue
        with _disable_current_modes():
            number = x.item()
        for copy in [user for user in node.users if get_packet(user) is aten.lift_fresh_copy]:
            copy.target, copy.args = aten.scalar_tensor.default, (number,)
            copy.kwargs = {"dtype": x.dtype, "device": x.device}


def count_in_floats(graph: Graph) -> None:
    """Makes a count of the true entries of a mask a float, if it is only divided by.

    Masked means and the gradient of `amax` have such a count, which the division would convert.
    """
    for node in graph.nodes:
        if get_packet(node) is not aten.sum or list_tensors(node.args[0])[0].dtype != torch.bool:
            continue
        (count,), users = list_tensors(node), list(node.users)
        if count.dtype != torch.int64 or {x.target for x in users} != {aten.div.Tensor}:
            continue
        dtype, *others = {list_tensors(x)[0].dtype for x in users}
        # PyTorch does not round a count without axes to 16 bits.
        if not others and dtype.is_floating_point and (dtype.itemsize > 2 or count.dim()):
            node.update_kwarg("dtype", dtype)
            with count.fake_mode:
                node.meta["val"] = count.to(dtype)
