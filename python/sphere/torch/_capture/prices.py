"""How sphere's kernel for each op compares with PyTorch's, as measured on one core."""

from typing import NamedTuple

import torch

aten = torch.ops.aten


class Price(NamedTuple):
    # How many times it pays for each row.
    rows: float = 1
    # How many more passes over its largest tensor it makes than PyTorch's kernel does.
    passes: float = 0
    # How many more nanoseconds it computes on each element of that tensor. Where PyTorch is the
    # slower, this understates the difference, and counts only for rows of points on the CPU.
    element: float = 0


def _list(price: Price, names: str) -> dict[object, Price]:
    return {getattr(aten, name): price for name in names.split()}


PRICES = {
    **_list(Price(3), "gelu gelu_backward silu silu_backward sigmoid"),
    **_list(Price(3, -3), "exp tanh erf sin cos"),
    **_list(Price(3, 0, 0.2), "log log2 log10 exp2 elu_backward softplus_backward nan_to_num"),
    **_list(Price(3), "log1p expm1 elu softplus sinh cosh asinh acosh atanh"),
    # Sphere calls the C library for each element of these.
    **_list(Price(1, 0, 30), "tan asin acos atan atan2 angle erfc fmod remainder"),
    **_list(Price(1, 0, -0.2), "eq ne gt ge lt le"),
    **_list(Price(1, 0, -0.5), "where masked_fill"),
    **_list(Price(2, 0.5), "sum mean"),
    **_list(Price(2, 2), "amax amin max min any all prod"),
    **_list(Price(4, 1, -2), "var std var_mean std_mean"),
    **_list(Price(6, 1, 0.7), "_softmax"),
    **_list(Price(6, 1, 1.1), "_log_softmax _softmax_backward_data _log_softmax_backward_data"),
    **_list(Price(8, 16), "cumsum"),
    **_list(Price(1, 6), "slice_backward select_backward"),
    **_list(Price(3, -6), "native_batch_norm _native_batch_norm_legit"),
    **_list(Price(3, 0.5), "native_group_norm native_layer_norm"),
    **_list(Price(4, 1.5), "native_batch_norm_backward native_group_norm_backward"),
    **_list(Price(4, 6), "native_layer_norm_backward"),
    **_list(Price(1, 1), "cat roll index_select index_add index_fill constant_pad_nd"),
    **_list(Price(1, 1, 0.3), "flip"),
    **_list(Price(1, 2), "reflection_pad1d reflection_pad2d reflection_pad3d"),
    **_list(Price(1, 2), "replication_pad1d replication_pad2d replication_pad3d"),
    **_list(Price(4, 8, -1.5), "avg_pool2d avg_pool2d_backward max_pool2d_with_indices"),
    **_list(Price(4, 12, -1.5), "avg_pool3d avg_pool3d_backward max_pool3d_with_indices"),
    **_list(Price(4, 4), "_adaptive_avg_pool2d _adaptive_avg_pool2d_backward"),
    **_list(Price(4, 6), "_adaptive_avg_pool3d _adaptive_avg_pool3d_backward"),
    **_list(Price(3, 0, -0.2), "_fft_r2c _fft_c2r"),
    **_list(Price(3), "_fft_c2c"),
}

# These move only as many elements as their result has, however large their operands are.
_READS = "index _unsafe_index index_select gather copy"
_FILLS = "zeros_like ones_like full_like new_zeros new_ones new_full fill zero"
_ALLOCATIONS = "empty_like empty_strided new_empty new_empty_strided"
PASSES_OVER_RESULT = {
    getattr(aten, name): count
    for count, names in enumerate((_ALLOCATIONS, _FILLS, _READS))
    for name in names.split()
}
