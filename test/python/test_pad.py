"""`pad` against NumPy, and its shards and messages against the rule that defines them."""

import itertools

import numpy as np
import pytest

import sphere
from graphs import Graph, pick, random_mesh, random_options, random_sharding

MODES = {"constant": "constant", "replicate": "edge", "reflect": "reflect", "circular": "wrap"}


def list_sources(mode, extent, low, high):
    """The source of each entry, -1 for the constant; None if the pad is refused."""
    first, end = max(-low, 0), extent - max(-high, 0)
    if mode in ("constant", "circular"):
        if end < first or (mode == "circular" and max(low, high) > end - first):
            return None
        if end == first:
            return np.full(max(low, 0) + max(high, 0), -1)
        fill = {"constant_values": -1} if mode == "constant" else {}
        return np.pad(np.arange(first, end), (max(low, 0), max(high, 0)), MODES[mode], **fill)
    if extent + low + high < 1 or (mode == "reflect" and max(low, high) >= extent):
        return None
    extended = np.pad(np.arange(extent), (max(low, 0), max(high, 0)), MODES[mode])
    return extended[first : len(extended) - max(-high, 0)]


def random_amounts(rng, mode, extent):
    while True:
        low, high = rng.integers(-extent - 1, extent + 3, size=2).tolist()
        if list_sources(mode, extent, low, high) is not None:
            return low, high


def pad_geodesic(x, amounts, poles, vectors):
    west, east, north, south = amounts
    sign = np.ones((x.shape[-3], 1, 1))
    sign[vectors] = -1
    beyond = sign * np.roll(x[..., ::-1, :], x.shape[-1] // 2, -1)
    above, below = beyond[..., : x.shape[-2] - poles[0], :], beyond[..., poles[1] :, :]
    rows = np.concatenate([above, x, below], -2)
    rows = rows[..., above.shape[-2] - north : above.shape[-2] + x.shape[-2] + south, :]
    return rows[..., np.arange(-west, x.shape[-1] + east) % x.shape[-1]]


@pytest.mark.parametrize("mode", MODES)
def test_every_small_pad_is_computed_or_refused_as_numpy_says(mode):
    for extent, low, high in itertools.product([1, 3], range(-4, 5), range(-4, 5)):
        graph = Graph()
        if extent + low + high < 0:
            continue
        y = graph.pad(graph.input(np.arange(extent) + 1), [low, high], f"mode {mode}")
        sources = list_sources(mode, extent, low, high)
        if sources is None:
            with pytest.raises(sphere.Error, match=f"cannot pad the {extent} entries of axis 0"):
                graph.run(y)
        else:
            np.testing.assert_array_equal(graph.check(y), sources + 1)


@pytest.mark.parametrize("seed", range(40))
def test_any_axes_on_any_mesh_match_numpy_bit_for_bit(seed):
    rng = np.random.default_rng(seed)
    mode = list(MODES)[seed % 4]
    graph = Graph(pick(rng, [np.float32, np.float64]))
    x = graph.input(rng.normal(size=[*rng.integers(1, 6, rng.integers(4)), rng.integers(1, 70)]))
    expected, amounts = graph.arrays[0], []
    for axis in range(-1, -int(rng.integers(len(x.shape) + 1)) - 1, -1):
        amounts += random_amounts(rng, mode, x.shape[axis])
        sources = list_sources(mode, x.shape[axis], *amounts[-2:])
        constant = np.full_like(expected.sum(axis, keepdims=True), 2.5)
        expected = np.concatenate([expected, constant], axis).take(sources, axis)
    y = graph.pad(x, amounts, f"mode {mode}" + " value 2.5" * (mode == "constant"))
    np.testing.assert_array_equal(graph.run(y, **random_options(rng)), expected)
    graph.mesh = random_mesh(rng)
    graph.argument_shardings[x] = random_sharding(rng, graph.mesh, x.shape, partial=False)
    np.testing.assert_array_equal(graph.run(y), expected)


@pytest.mark.parametrize("seed", range(60))
def test_elements_stay_on_their_rank_and_only_missing_sources_travel(seed):
    rng = np.random.default_rng(seed)
    mode, extent = list(MODES)[seed % 4], int(rng.integers(1, 14))
    low, high = random_amounts(rng, mode, extent)
    sources = list_sources(mode, extent, low, high)
    graph = Graph()
    x = graph.input(rng.normal(size=(3, extent)))
    graph.mesh = pick(rng, [{"a": 2}, {"a": 3}, {"a": 2, "b": 2}])
    ranks = int(np.prod(list(graph.mesh.values())))
    cuts = [0, *sorted(rng.integers(extent + 1, size=ranks - 1).tolist()), extent]
    graph.argument_shardings[x] = f"[{{}}, {{{', '.join(graph.mesh)} at {cuts}}}]"
    graph.check(graph.pad(x, [low, high], f"mode {mode}"))
    if len(sources) == 0:
        return
    padded = [0, *np.clip(np.add(cuts[1:-1], low), 0, len(sources)).tolist(), len(sources)]
    sent = np.zeros(ranks, int)
    for rank, program in enumerate(graph.programs):
        part = slice(padded[rank], padded[rank + 1])
        assert program.outputs[0].shard.index[1] == part
        owners = np.searchsorted(cuts, list(set(sources[part]) - {-1}), side="right") - 1
        sent += 3 * 8 * np.bincount(owners[owners != rank], minlength=ranks)
    assert [program.bytes_sent for program in graph.programs] == sent.tolist()


@pytest.mark.parametrize("seed", range(30))
def test_geodesic_pad_matches_its_definition_on_any_mesh(seed):
    rng = np.random.default_rng(seed)
    rings, longitudes = int(rng.integers(2, 9)), 2 * int(rng.integers(1, 20))
    poles = rng.integers(2, size=2).tolist()
    amounts = [0, 0, -rings, 0]
    while min(longitudes + sum(amounts[:2]), rings + sum(amounts[2:])) < 1:
        amounts = rng.integers(-3, 3 * longitudes, size=2).tolist()
        amounts += [int(rng.integers(-rings - 1, rings - pole + 1)) for pole in poles]
    vectors = pick(rng, [[], [2, 0], [1]])
    graph = Graph()
    x = graph.input(rng.normal(size=(2, 3, rings, longitudes)))
    flags = str([bool(pole) for pole in poles]).lower()
    y = graph.pad(x, amounts, f"mode geodesic pole_rows {flags} vector_channels {vectors}")
    expected = pad_geodesic(graph.arrays[0], amounts, poles, vectors)
    np.testing.assert_array_equal(graph.check(y, **random_options(rng)), expected)
    graph.tile(pick(rng, [(2, 1), (1, 3), (3, 2)]), x)
    np.testing.assert_array_equal(graph.run(y), expected)
    for program in graph.programs:
        before, after = program.inputs[0].shard.index, program.outputs[0].shard.index
        for axis, low in ((2, amounts[2]), (3, amounts[0])):
            if before[axis].start > 0:
                assert after[axis].start == np.clip(before[axis].start + low, 0, y.shape[axis])


def test_geodesic_pad_continues_a_smooth_field_and_a_wind():
    """Rows beyond a pole are the field at negative colatitudes."""

    def sample(theta, phi):
        return np.stack(
            np.broadcast_arrays(
                np.sin(theta) * np.cos(phi), -np.sin(phi), np.cos(theta) * np.cos(phi)
            )
        )

    theta, phi = np.pi * np.arange(-2, 11)[:, None] / 8, 2 * np.pi * np.arange(-1, 17) / 16
    graph = Graph()
    x = graph.input(sample(theta[2:-2], phi[1:-1]))
    y = graph.pad(x, [1, 1, 2, 2], "mode geodesic pole_rows [true, true] vector_channels [1, 2]")
    np.testing.assert_allclose(graph.run(y), sample(theta, phi), atol=1e-14)


@pytest.mark.parametrize(
    ("mesh", "elements"),
    [((3, 1), [0, 0, 0]), ((1, 2), [3 * 8] * 2), ((2, 2), [2 * 8] * 2 + [8] * 2)],
)
def test_only_the_rows_beyond_a_pole_make_the_half_turn(mesh, elements):
    graph = Graph()
    x = graph.input(np.random.default_rng(0).normal(size=(12, 16)))
    graph.tile(mesh, x)
    graph.check(graph.pad(x, [0, 0, 2, 1], "mode geodesic pole_rows [true, true]"))
    assert [program.bytes_sent // 8 for program in graph.programs] == elements


@pytest.mark.parametrize(
    "clauses",
    ["value 1.5", "mode reflect", "mode geodesic pole_rows [true, false] vector_channels [1]"],
)
def test_partial_sums_are_padded_without_a_message(clauses):
    graph = Graph()
    x = graph.input(np.random.default_rng(0).normal(size=(2, 5, 6)))
    y = graph.pad(x, [1, 2, 2, 1], clauses)
    graph.mesh = {"terms": 3}
    graph.argument_shardings[x] = graph.result_shardings[y] = "[{}, {}, {}], partial {terms}"
    graph.check(y)
    assert [program.bytes_sent for program in graph.programs] == [0, 0, 0]


def test_a_pad_copies_special_values_and_fills_an_empty_tensor():
    graph = Graph(np.float32)
    y = graph.pad(graph.input([-0.0, np.inf, np.nan, 1e-42]), [2, 1], "mode circular")
    assert graph.run(y).tobytes() == graph.arrays[0][[2, 3, 0, 1, 2, 3, 0]].tobytes()
    graph = Graph()
    y = graph.pad(graph.input(np.zeros((2, 0))), [1, 2], "value 7.0")
    np.testing.assert_array_equal(graph.check(y), np.full((2, 3), 7))


def test_a_long_axis_compiles_without_a_list_of_its_indices():
    graph = Graph(np.float32)
    y = graph.pad(graph.input(np.arange(1 << 23)), [5, 1 << 20], "mode reflect")
    np.testing.assert_array_equal(graph.run(y), np.pad(graph.arrays[0], (5, 1 << 20), "reflect"))
