"""Attention layers for fields on the sphere, over all points or over a cap around each."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sphere import _attributes as spell
from sphere._tables import read_table
from sphere.torch._attention_core import attend
from sphere.torch._batch_shards import find_shards
from sphere.torch._checks import find_grid, raising_value_errors, read_grid
from sphere.torch._compiled import copy_densely
from sphere.torch._formula import write_op
from sphere.torch._kernels import cuda_kernels_is_available, optimized_kernels_is_available
from sphere.torch._layer import Layer
from sphere.torch._op import check_dense, is_plain
from sphere.torch._projections import Projection, fold_projections, project
from sphere.torch._settings import find_autocast_type
from sphere.torch.quadrature import compute_theta_cutoff

__all__ = [
    "AttentionS2",
    "NeighborhoodAttentionS2",
    "cuda_kernels_is_available",
    "optimized_kernels_is_available",
]

_Extents = tuple[int, ...]
_NUMBERS = (int, float, np.number, type(None))
# `torch.fx` keeps a function whole only where the calling module asks for that.
torch.fx.wrap("fold_projections")
torch.fx.wrap("project")


@torch.fx.wrap
def _check_inputs(
    inputs: tuple[torch.Tensor, torch.Tensor | None, torch.Tensor | None],
    queries: _Extents,
    keys: _Extents,
    dtype: torch.dtype,
) -> list[torch.Tensor]:
    """Returns the query, the key and the value, of which an omitted one is the query."""
    query = inputs[0]
    given = [query if x is None else x for x in inputs]
    for name, x, extents in zip(
        ("query", "key", "value"), given, (queries, keys, keys), strict=True
    ):
        check_dense(x)
        if x.dim() != 4 or x.shape[1:] != extents:
            omitted = " from the query, as it was omitted" * (name != "query" and x is query)
            raise RuntimeError(
                f"expected a {name} of the shape (batch, {', '.join(map(str, extents))}), "
                f"but got {tuple(x.shape)}{omitted}"
            )
        if x.shape[0] != query.shape[0] or x.dtype != query.dtype:
            raise RuntimeError(
                f"expected the {name} to have the query's batch size {query.shape[0]} and dtype "
                f"{query.dtype}, but got {x.shape[0]} and {x.dtype}"
            )
    if query.dtype != dtype and not find_autocast_type(query):
        raise RuntimeError(f"expected inputs of the weights' dtype {dtype}, but got {query.dtype}")
    return given


@torch.fx.wrap
def _copy_if_saved(inputs: list[torch.Tensor], weight: torch.Tensor) -> list[torch.Tensor]:
    """Lets `x += layer(x)` work, as in torch-harmonics, whose layer saves copies of its inputs."""
    # A trace serves later calls too, whichever gradients they need.
    is_tracing = torch.jit.is_tracing()
    if torch.compiler.is_compiling() or not (is_tracing or torch.is_grad_enabled()):
        return inputs
    copies: dict[int, torch.Tensor] = {}
    for x in inputs:
        # Autograd lets nothing change a leaf that needs a gradient.
        may_change = not x.is_leaf if x.requires_grad else weight.requires_grad
        if (is_tracing or may_change) and id(x) not in copies:
            copies[id(x)] = copy_densely(x) if is_plain([x]) and not is_tracing else x.clone()
    return [copies.get(id(x), x) for x in inputs]


@torch.fx.wrap
def _normalise(x: torch.Tensor, gain: torch.Tensor | None) -> torch.Tensor:
    """Divides each head by the root of its mean square, and multiplies it by `1 + gain`."""
    if gain is None:
        return x
    wide = x if x.dtype == torch.float64 else x.float()
    heads = wide.unflatten(1, (x.shape[1] // len(gain), len(gain)))
    inverse = torch.rsqrt((heads * heads).mean(2, keepdim=True) + torch.finfo(wide.dtype).eps)
    normalised: torch.Tensor = heads * inverse * (1 + gain)[:, None, None]
    return normalised.flatten(1, 2).to(x.dtype)


@torch.fx.wrap
def _scale(query: torch.Tensor, scale: torch.Tensor, heads: int | None) -> torch.Tensor:
    """Broadcasts `scale` against `[B, heads, points, channels]`, or else `[B, H, W, channels]`."""
    batch, channels, rings, columns = query.shape
    if heads is None:
        laid_out = query.permute(0, 2, 3, 1)
    else:
        laid_out = query.reshape(batch, heads, channels // heads, rings * columns).mT
    pairs = zip(reversed(scale.shape), reversed(laid_out.shape), strict=False)
    if scale.dim() > 4 or any(given not in (1, wanted) for given, wanted in pairs):
        raise RuntimeError(
            f"expected a scale that broadcasts to {tuple(laid_out.shape)}, "
            f"but got one of the shape {tuple(scale.shape)}"
        )
    scaled = (laid_out * scale).to(query.dtype)
    return scaled.permute(0, 3, 1, 2) if heads is None else scaled.mT.reshape(query.shape)


@torch.fx.wrap
def _attend(formula: str, heads: int, drop_rate: float, *fields: torch.Tensor) -> torch.Tensor:
    if drop_rate == 0:
        return attend(formula, heads, *fields)
    query, key, _ = fields
    shape = (query.shape[0], heads, *query.shape[2:], *key.shape[2:])
    one = query.new_ones((), dtype=torch.promote_types(query.dtype, torch.float32))
    return attend(
        formula, heads, *fields, torch.nn.functional.dropout(one.expand(shape), drop_rate)
    )


class _Attention(Layer):
    """The parameters and the steps that both layers share."""

    scale: Any
    _has_empty_caps = False
    _copies_inputs = False

    def __init__(
        self,
        channels: tuple[int, int | None, int | None],
        num_heads: int,
        shapes: tuple[tuple[int, int], tuple[int, int]],
        grids: tuple[str, str],
    ) -> None:
        super().__init__()
        (self.nlat_in, self.nlon_in), (self.nlat_out, self.nlon_out) = shapes
        self.in_channels, self.k_channels, self.out_channels = (
            channels[0] if count is None else count for count in channels
        )
        self.num_heads = num_heads
        if min(self.in_channels, self.k_channels, self.out_channels) < 1:
            raise ValueError(f"expected positive numbers of channels, but got {channels}")
        if num_heads < 1 or self.k_channels % num_heads or self.out_channels % num_heads:
            raise ValueError(
                "expected a positive number of heads that divides k_channels and out_channels, "
                f"but got {num_heads} heads for {self.k_channels} and {self.out_channels} channels"
            )
        self._grids = [find_grid(name, *shape) for name, shape in zip(grids, shapes, strict=True)]
        read_grid(self._grids[1])

    def _find_areas(self) -> torch.Tensor:
        """Returns the area that a point of each input ring stands for."""
        weights = torch.tensor(read_grid(self._grids[0])[1], dtype=torch.float32)
        return 2 * math.pi * weights / self.nlon_in

    def _draw_weights(self) -> None:
        def draw(outputs: int, inputs: int) -> torch.nn.Parameter:
            bound = self._find_bound(outputs, inputs)
            return torch.nn.Parameter(bound * (2 * torch.rand(outputs, inputs, 1, 1) - 1))

        self.q_weights = draw(self.k_channels, self.in_channels)
        self.k_weights = draw(self.k_channels, self.in_channels)
        self.v_weights = draw(self.out_channels, self.in_channels)
        self.proj_weights = draw(self.out_channels, self.out_channels)

    def _complete(self, op: str, bias: bool, use_qknorm: bool, **clauses: Any) -> None:
        """Adds the parameters that start as zeros, and defines the formula."""

        def start(count: int, exists: bool) -> torch.nn.Parameter | None:
            return torch.nn.Parameter(torch.zeros(count)) if exists else None

        self.q_bias, self.k_bias = (start(self.k_channels, bias) for _ in range(2))
        self.v_bias, self.proj_bias = (start(self.out_channels, bias) for _ in range(2))
        self.q_norm_weights, self.k_norm_weights = (
            start(self.k_channels // self.num_heads, use_qknorm) for _ in range(2)
        )
        scale = 1 if isinstance(self._get_scale(), torch.Tensor) else self._get_scale()
        if scale is None:
            # Folding may change the number of channels that the op sees, and so its own default.
            scale = 1 / math.sqrt(self.k_channels // self.num_heads)
        if not math.isfinite(scale):
            raise ValueError(f"expected a finite scale, but got {scale}")
        formula = write_op(
            op,
            batched=False,
            source=self._grids[0],
            target=self._grids[1],
            heads=int(self.num_heads),
            scale=float(scale),
            **clauses,
        )
        self._define(
            formula,
            (self.in_channels, self.nlat_in, self.nlon_in),
            (self.in_channels, self.nlat_out, self.nlon_out),
        )

    def _find_bound(self, outputs: int, inputs: int) -> float:
        """Returns the bound of a projection's initial weights."""
        return math.sqrt(6 / (inputs + outputs))

    def _prepare(self, inputs: Any, share: Callable[[Any], Any]) -> Any:
        """Returns the inputs of the projections. `share` gives this rank's copy of a parameter."""
        return inputs

    def _get_scale(self) -> Any:
        """Returns the factor of the projected query."""
        return self.scale

    def _apply_scale(self, query: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def _get_drop_rate(self) -> float:
        return 0

    def extra_repr(self) -> str:
        """Returns the layer's settings, for `print(layer)`."""
        return (
            f"in_shape={(self.nlat_in, self.nlon_in)}, out_shape={(self.nlat_out, self.nlon_out)}, "
            f"in_channels={self.in_channels}, out_channels={self.out_channels}, "
            f"k_channels={self.k_channels}"
        )

    def forward(
        self,
        query: torch.Tensor,
        key: torch.Tensor | None = None,
        value: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """Lets each point of the output grid attend to the input grid.

        Args:
            query: A tensor of the shape `[batch, in_channels, *out_shape]`.
            key: A tensor of the shape `[batch, in_channels, *in_shape]`. It defaults to `query`.
            value: The same. It too defaults to `query`, and not to `key`.

        Returns:
            A tensor of the shape `[batch, out_channels, *out_shape]`.
        """
        inputs = _check_inputs(
            (query, key, value), self._target, self._source, self.q_weights.dtype
        )
        shards = find_shards(query, 1)
        inputs, scale = self._prepare(shards.take_all(inputs), shards.share), self._get_scale()
        if self._copies_inputs:
            inputs = _copy_if_saved(inputs, self.q_weights)
        weights = (self.q_weights, self.k_weights, self.v_weights, self.proj_weights)
        biases = (self.q_bias, self.k_bias, self.v_bias, self.proj_bias)
        has_tensor_scale = not isinstance(scale, _NUMBERS)
        projections: Sequence[Projection] = fold_projections(
            tuple(
                [(shards.share(w), shards.share(b)) for w, b in zip(weights, biases, strict=True)]
            ),
            self.num_heads,
            has_plain_scores=self.k_norm_weights is None and not has_tensor_scale,
            gives_means=self._get_drop_rate() == 0 and not self._has_empty_caps,
        )
        projected = project(inputs, projections[:3])
        query = _normalise(projected[0], shards.share(self.q_norm_weights))
        key, value = _normalise(projected[1], shards.share(self.k_norm_weights)), projected[2]
        if has_tensor_scale:
            query = self._apply_scale(query, shards.share(scale))
        means = _attend(self._formula, self.num_heads, self._get_drop_rate(), query, key, value)
        return shards.join(project([means], projections[3:])[0])


class AttentionS2(_Attention):
    """Attention of each point of the output grid to all points of the input grid.

    The layer projects its inputs to queries, keys and values. Each output point takes a mean of the
    values, weighted by a softmax of the scores and by the area that each input point stands for.
    A last projection mixes the heads. It matches the layer of this name in torch-harmonics, but
    takes any two grids, and never stores the scores.

    Args:
        in_channels: The number of channels of the query, the key and the value.
        num_heads: The number of heads. It must divide `k_channels` and `out_channels`.
        in_shape: The numbers of rings and of longitudes of the key and the value, `(nlat, nlon)`.
        out_shape: The same for the query and the output.
        grid_in: The kind of the input's grid, from those that `sphere.torch` lists.
        grid_out: The kind of the output's grid.
        scale: The factor of the scores, by default one over the square root of a head's channels.
            A tensor is broadcast against the queries, laid out as
            `[batch, heads, points, channels of a head]`. A `Parameter` is learned.
        use_qknorm: Whether to divide each head's query and key by their root mean square, and to
            multiply them by a learned gain.
        bias: Whether the four projections have biases.
        k_channels: The channels of the projected queries and keys, by default `in_channels`.
        out_channels: The channels of the projected values and the output, by default `in_channels`.
        drop_rate: The share of the weights that dropout sets to zero in training. **Its mask is
            stored**, with four bytes for each sample, head, output point and input point.

    Attributes:
        q_weights: The projection of the query, `[k_channels, in_channels, 1, 1]`. `k_weights`,
            `v_weights` and `proj_weights` are those of the key, the value and the output.
        q_bias: Its bias, or None. There are also `k_bias`, `v_bias` and `proj_bias`.
        q_norm_weights: The gain of the queries less 1, with one entry for each channel of a head,
            or None. `k_norm_weights` is that of the keys.

    Raises:
        ValueError: If a grid is unknown, the heads do not divide the channels, or `drop_rate` is
            not between 0 and 1.
    """

    def __init__(
        self,
        in_channels: int,
        num_heads: int,
        in_shape: tuple[int, int],
        out_shape: tuple[int, int],
        grid_in: str = "equiangular",
        grid_out: str = "equiangular",
        scale: torch.Tensor | float | None = None,
        use_qknorm: bool = False,
        bias: bool = True,
        k_channels: int | None = None,
        out_channels: int | None = None,
        drop_rate: float = 0.0,
    ) -> None:
        channels = (in_channels, k_channels, out_channels)
        super().__init__(channels, num_heads, (in_shape, out_shape), (grid_in, grid_out))
        if not 0 <= drop_rate <= 1:
            raise ValueError(f"expected a drop_rate between 0 and 1, but got {drop_rate}")
        self.drop_rate, self.scale = drop_rate, scale
        logarithms = self._find_areas().log().repeat_interleave(self.nlon_in)
        self.register_buffer("log_quad_weights", logarithms[None, None], persistent=False)
        self._draw_weights()
        self._complete("attention", bias, use_qknorm)

    def _apply_scale(self, query: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
        scaled: torch.Tensor = _scale(query, scale, self.num_heads)
        return scaled

    def _get_drop_rate(self) -> float:
        return self.drop_rate if self.training else 0


class NeighborhoodAttentionS2(_Attention):
    """Attention of each point of the output grid to the input points in a cap around it.

    It has the steps, the parameters and most of the arguments of `AttentionS2`, in another order,
    and matches the layer of this name in torch-harmonics. Where a cap holds no input point, the
    mean of the values is 0, and the constructor warns.

    Args:
        in_channels: The number of channels of the query, the key and the value.
        in_shape: The numbers of rings and of longitudes of the key and the value, `(nlat, nlon)`.
        out_shape: The same for the query and the output. The longitudes of one shape must be a
            whole multiple of those of the other.
        grid_in: The kind of the input's grid, from those that `sphere.torch` lists.
        grid_out: The kind of the output's grid.
        num_heads: The number of heads. It must divide `k_channels` and `out_channels`.
        scale: The factor of the scores, as for `AttentionS2`. A tensor is here broadcast against
            `[batch, *out_shape, k_channels]`.
        use_qknorm: Whether to normalise the queries and the keys, as for `AttentionS2`.
        bias: Whether the four projections have biases.
        theta_cutoff: The radius of the cap, in radians. The default is the widest gap between two
            rings of the output's grid, or of the input's if that has fewer longitudes.
        k_channels: The channels of the projected queries and keys, by default `in_channels`.
        out_channels: The channels of the projected values and the output, by default `in_channels`.
        optimized_kernel: It has no effect, since the layer always runs compiled kernels.

    Raises:
        ValueError: If a grid is unknown, the heads do not divide the channels, the longitudes do
            not divide each other, or the cutoff is not positive.
    """

    _copies_inputs = True

    def __init__(
        self,
        in_channels: int,
        in_shape: tuple[int, int],
        out_shape: tuple[int, int],
        grid_in: str = "equiangular",
        grid_out: str = "equiangular",
        num_heads: int = 1,
        scale: torch.Tensor | float | None = None,
        use_qknorm: bool = False,
        bias: bool = True,
        theta_cutoff: float | None = None,
        k_channels: int | None = None,
        out_channels: int | None = None,
        optimized_kernel: bool = True,
    ) -> None:
        channels = (in_channels, k_channels, out_channels)
        super().__init__(channels, num_heads, (in_shape, out_shape), (grid_in, grid_out))
        self.upsample, self.optimized_kernel = self.nlon_out > self.nlon_in, optimized_kernel
        coarser = (self.nlat_in, grid_in) if self.upsample else (self.nlat_out, grid_out)
        self.theta_cutoff = self._find_cutoff(*coarser) if theta_cutoff is None else theta_cutoff
        if rings := int(self._read_table()[0]):
            self._has_empty_caps = True
            warnings.warn(
                f"with theta_cutoff {self.theta_cutoff:.6g}, some points on {rings} of the "
                "output's rings have no neighbours, and attend to nothing; use a larger cutoff",
                stacklevel=2,
            )
        self.register_buffer("quad_weights", self._find_areas(), persistent=False)
        self._draw_weights()
        self.scale = 1 / math.sqrt(self.k_channels // num_heads) if scale is None else scale
        self._complete("neighbourhood_attention", bias, use_qknorm, cutoff=float(self.theta_cutoff))

    def _apply_scale(self, query: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
        scaled: torch.Tensor = _scale(query, self._take_own_scale(scale), None)
        return scaled

    @staticmethod
    def _find_cutoff(rings: int, grid: str) -> float:
        return compute_theta_cutoff(rings, grid)

    def _take_own_scale(self, scale: torch.Tensor) -> torch.Tensor:
        return scale

    def _read_table(self) -> NDArray[np.int64]:
        """Returns the number of rings with an empty cap, and then four numbers for each arc."""
        with raising_value_errors():
            keys, queries = map(spell.grid, self._grids)
            fields = spell.join(
                queries=queries, keys=keys, cutoff=spell.number(float(self.theta_cutoff))
            )
            return read_table(f"#sphere.pairs<{fields}>").astype(np.int64)

    def _list_arcs(self) -> NDArray[np.int64]:
        """Returns the two rings, the first longitude and the length of each arc, as four rows."""
        centre, ring, begin, end = self._read_table()[1:].reshape(-1, 4).T
        return np.stack([centre, ring, begin % max(self.nlon_in, self.nlon_out), end - begin])

    def _find_offsets(self, centres: NDArray[np.int64]) -> NDArray[np.int64]:
        count = self.nlat_in if self.upsample else self.nlat_out
        return np.searchsorted(centres, np.arange(count + 1))

    def _expose(self, values: Any, dtype: torch.dtype = torch.int64) -> torch.Tensor:
        return torch.tensor(values, dtype=dtype, device=self.q_weights.device)

    @property
    def psi_row_idx(self) -> torch.Tensor:
        """For each neighbour of a point at longitude 0, that point's ring.

        The five `psi` attributes are computed when they are read. If the layer samples up, they
        list the neighbours of the input's points.
        """
        centres, _, _, lengths = self._list_arcs()
        return self._expose(np.repeat(centres, lengths))

    @property
    def psi_col_idx(self) -> torch.Tensor:
        """For each of those neighbours, its ring times the longitudes, plus its longitude."""
        count = max(self.nlon_in, self.nlon_out)
        arcs = self._list_arcs()[1:].T
        parts = [j * count + np.sort((first + np.arange(n)) % count) for j, first, n in arcs]
        return self._expose(np.concatenate([np.zeros(0, np.int64), *parts]))

    @property
    def psi_roff_idx(self) -> torch.Tensor:
        """Where the neighbours of each ring begin in those two lists, and then where they end."""
        centres, _, _, lengths = self._list_arcs()
        return self._expose(self._find_offsets(np.repeat(centres, lengths)))

    @property
    def psi_seg(self) -> torch.Tensor:
        """The same neighbours as arcs, each with its ring, its first longitude and its length."""
        return self._expose(self._list_arcs()[1:].T.copy(), torch.int32)

    @property
    def psi_seg_off(self) -> torch.Tensor:
        """Where the arcs of each ring begin in that list, and then where they end."""
        return self._expose(self._find_offsets(self._list_arcs()[0]), torch.int32)

    def extra_repr(self) -> str:
        """Returns the layer's settings, for `print(layer)`."""
        return f"{super().extra_repr()}, theta_cutoff={self.theta_cutoff}"
