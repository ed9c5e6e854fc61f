"""Each rank of a 2 x 2 mesh holds its shards to the serial results. A test starts it."""

import datetime
import gc
import sys
import warnings
from functools import partial

import pytest
import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import (
    DTensor,
    Partial,
    Replicate,
    Shard,
    distribute_module,
    distribute_tensor,
)
from torch.testing import assert_close

import sphere
import sphere.torch as th
from sphere.torch import distributed as thd
from sphere.torch import rings, s2cnn, v08, v090, v092

FINE, COARSE = (9, 14), (5, 7)
GAUSS = "legendre-gauss"
DISCO = {"kernel_shape": 2, "basis_type": "morlet", "theta_cutoff": 0.9}
LAYERS = [
    ("DiscreteContinuousConvS2", (1, 3, FINE, COARSE), DISCO, (2, 1, *FINE)),
    ("DiscreteContinuousConvTransposeS2", (2, 1, COARSE, FINE), DISCO, (1, 2, *COARSE)),
    ("ResampleS2", (*COARSE, 9, 11, GAUSS), {}, COARSE),
    ("ResampleS2", (*COARSE, 8, 11, GAUSS, "lobatto", "bilinear-spherical"), {}, COARSE),
    ("QuadratureS2", (COARSE,), {}, (2, 3, *COARSE)),
    ("RealSHT", (7, 13), {"grid": GAUSS}, (3, 7, 13)),
    ("InverseRealSHT", (7, 13), {"grid": GAUSS}, (7, 7)),
    ("RealVectorSHT", (7, 13), {"grid": GAUSS}, (1, 2, 7, 13)),
    ("InverseRealVectorSHT", (7, 13), {"grid": GAUSS}, (1, 2, 7, 7)),
    ("SpectralConvS2", ((7, 13), (5, 9), 2, 3, 1, GAUSS, GAUSS, True), {}, (2, 2, 7, 13)),
]


def take(x, library=thd, polar=-2, azimuth=-1):
    for axis, rank in ((polar, thd.polar_group_rank()), (azimuth, thd.azimuth_group_rank())):
        x = x if axis is None else library.split_tensor_along_dim(x, axis, 2)[rank]
    return x


def differentiate(function, x, cotangent, parameters=()):
    x = x.clone().requires_grad_()
    y = function(x)
    return y, *torch.autograd.grad(y, [x, *parameters], cotangent)


def check_layer(library, name, arguments, options, shape):
    layers = []
    for module, prefix in ((library, ""), (library.distributed, "Distributed")):
        torch.manual_seed(0)
        layers.append(getattr(module, prefix + name)(*arguments, **options))
    serial, sharded = layers
    x = torch.randn(shape, dtype=torch.complex64 if "Inverse" in name else torch.float32)
    cotangent = torch.randn_like(serial(x))

    def own(field):
        return field if field.shape == (2, 3) else take(field, library.distributed)

    y, by_x, *by_parameters = differentiate(serial, x, cotangent, serial.parameters())
    got = differentiate(sharded, own(x), own(cotangent), sharded.parameters())
    assert_close(got[:2], (own(y), own(by_x)), rtol=1e-5, atol=1e-5)
    for term, total in zip(got[2:], by_parameters, strict=True):
        if name != "SpectralConvS2":
            assert not torch.allclose(term, total)
            term = thd.primitives._reduce(term)
        elif total.shape == serial.weight.shape:
            term, total = thd.reduce_from_azimuth_region(term), take(total, polar=-1, azimuth=None)
        else:
            total = take(total)
        assert_close(term, total, rtol=1e-5, atol=1e-4)


def check_ring_layer(make, shape, dtype=torch.float32):
    layers = []
    for distributed in (False, True):
        torch.manual_seed(0)
        layers.append(make(distributed=distributed))
    serial, sharded = layers
    x = torch.randn(shape, dtype=dtype)
    cotangent = torch.randn_like(serial(x))
    y, by_x, *by_parameters = differentiate(serial, x, cotangent, serial.parameters())
    taken, given = sharded.input_index, sharded.output_index
    got = differentiate(sharded, x[taken], cotangent[given], sharded.parameters())
    assert_close(got[:2], (y[given], by_x[taken]), rtol=1e-5, atol=1e-5)
    if by_parameters:
        weight, bias = by_parameters
        totals = (thd.reduce_from_azimuth_region(got[2]), got[3])
        assert_close(totals, (take(weight, polar=-1, azimuth=None), take(bias)), rtol=0, atol=1e-4)


def check_ring_layers():
    reduced, nested = sphere.RingGrid("octahedral", 3), sphere.RingGrid("healpix_nested", 2)
    plain = sphere.Grid("cell_centred", 5, 7, first_longitude=9)
    for make, *operand in [
        (partial(rings.RealSHT, nested, iterations=1), (2, 48)),
        (partial(rings.InverseRealVectorSHT, reduced), (2, 3, 3), torch.complex64),
        (partial(rings.SpectralConvS2, reduced, nested, 2, 3, bias=True), (2, 144)),
        (partial(rings.ResampleS2, reduced, plain), (2, 144)),
        (partial(rings.QuadratureS2, reduced), (2, 144)),
    ]:
        check_ring_layer(make, *operand)
    loss = rings.SquaredErrorS2(reduced, distributed=True)
    own = loss.input_index
    # The rings start at 0, 20, 44, 72, 100 and 124.
    assert own[1].start == [0, 44, 72, 100][2 * thd.polar_group_rank() + thd.azimuth_group_rank()]
    (x, target), one = torch.randn(2, 3, 144), torch.ones(())
    y, by_x = differentiate(lambda x: rings.SquaredErrorS2(reduced)(x, target), x, one)
    assert_close(differentiate(lambda x: loss(x, target[own]), x[own], one), (y, by_x[own]))


def check_attention():
    """The caps reach across a whole shard, and the shards of longitudes are not in one ratio."""
    scale = torch.nn.Parameter(torch.linspace(0.2, 0.8, 4 * 5 * 7).reshape(*COARSE, 4))
    for source, target, options in [
        (FINE, COARSE, {"num_heads": 2, "scale": scale, "theta_cutoff": 1.9}),
        (COARSE, FINE, {"theta_cutoff": 0.6}),
    ]:
        layers = []
        for kind in (th.NeighborhoodAttentionS2, thd.DistributedNeighborhoodAttentionS2):
            torch.manual_seed(0)
            layers.append(kind(4, source, target, **options))
        fields = [torch.randn(2, 4, *shape) for shape in (target, source, target)]
        results = []
        for layer, own in zip(layers, (torch.clone, take), strict=True):
            query, key, cotangent = (own(x).requires_grad_() for x in fields)
            y = layer(query, key, key)
            leaves = [query, key, *layer.parameters()]
            results.append([y, *torch.autograd.grad(y, leaves, cotangent)])
        assert_close(results[1][:3], [take(x) for x in results[0][:3]], rtol=1e-5, atol=1e-5)
        totals = [thd.primitives._reduce(term) for term in results[1][3:]]
        assert_close(totals, results[0][3:], rtol=1e-5, atol=1e-4)
    assert (layer.r_lat, layer.lat_out_starts, layer.lon_in_shapes) == (1, [0, 5], [4, 3])


def check_16_bits():
    """The DISCO layer gets f32 under autocast, and the others bf16."""
    for name, arguments, options, shape in (LAYERS[0], LAYERS[2], LAYERS[4], LAYERS[-1]):
        torch.manual_seed(0)
        x, results = torch.randn(shape).to(torch.float32 if options else torch.bfloat16), []
        for kind, given in ((getattr(th, name), x), (getattr(thd, "Distributed" + name), take(x))):
            torch.manual_seed(1)
            layer, given = kind(*arguments, **options), given.clone().requires_grad_()
            with torch.autocast("cpu"):
                y = layer(given)
            results.append((y, *torch.autograd.grad(y.sum(), given)))
        expected = [each if each.shape == (2, 3) else take(each) for each in results[0]]
        assert_close(list(results[1]), expected, rtol=0.02, atol=0.01)


def check_a_rank_drops_its_programs():
    """One rank compiles again, while the others still have the program."""
    x, layer = take(torch.randn(FINE)), thd.DistributedResampleS2(*FINE, *COARSE)
    expected = layer(x)
    if dist.get_rank() == 1:
        del layer
        gc.collect()
        layer = thd.DistributedResampleS2(*FINE, *COARSE)
    assert torch.equal(layer(x), expected)


def check_primitives():
    whole, rank = torch.randn(3, 5, 7, dtype=torch.complex128), thd.polar_group_rank()
    rows, columns = take(whole, azimuth=None), take(whole, polar=-1, azimuth=None)
    # The function, its input and result on this rank, a cotangent, and the gradient.
    for function, x, y, cotangent, gradient in [
        (
            lambda x: thd.distributed_transpose_polar(x, (-1, -2), [3, 2]),
            rows,
            columns,
            columns,
            rows,
        ),
        (thd.copy_to_polar_region, whole, whole, whole * (1 + rank), 3 * whole),
        (thd.reduce_from_polar_region, whole * (1 + rank), 3 * whole, whole, whole),
        (lambda x: thd.scatter_to_polar_region(x, -2), whole, rows, rows, whole),
        (lambda x: thd.gather_from_polar_region(x, -2, None), rows, whole, whole, rows),
        (
            lambda x: thd.reduce_from_scatter_to_polar_region(x, -2),
            whole * (1 + rank),
            3 * rows,
            rows,
            whole,
        ),
        (
            lambda x: thd.gather_from_copy_to_polar_region(x, -2, [3, 2]),
            rows,
            whole,
            whole * (1 + rank),
            3 * rows,
        ),
    ]:
        assert_close(differentiate(function, x, cotangent), (y, gradient), rtol=1e-14, atol=1e-14)

    haloed = th.pad(whole, (0, 0, 2, 2))[:, 3 * rank : 7 + 2 * rank]
    readers = torch.tensor([1, 2, 2, 2, 2.0])[:, None]
    got = differentiate(lambda x: thd.polar_halo_exchange(x, 2), rows, haloed)
    assert_close(got, (haloed, take(whole * readers, azimuth=None)))
    got = differentiate(lambda x: thd.polar_halo_reduce(x, 2, 3 - rank), haloed, rows)
    assert_close(got, (take(whole * readers, azimuth=None), haloed))
    blocks, parts, request = thd.primitives._transpose(rows, 2, 1, [3, 2], thd.polar_group(), True)
    request.wait()
    assert_close((torch.cat(blocks, 1), parts), (columns, [4, 3]))
    with pytest.raises(RuntimeError, match=r"hold \[3, 2\] entries"):
        thd.primitives._gather(rows, 1, [2, 3], thd.polar_group(), verify_shapes=True)
    flat, shape, size = thd.flatten_and_pad_leading_dims(whole, 4)
    assert len(flat) == 4
    assert torch.equal(thd.unpad_and_unflatten_leading_dims(flat, shape, size), whole)


def check_batch_shards(mesh):
    """Three samples on two ranks are uneven shards, and on four ranks one shard is empty."""
    attention = {"num_heads": 2, "use_qknorm": True, "scale": torch.nn.Parameter(torch.rand(4))}
    for layer, shape, dtype in [
        (th.DiscreteContinuousConvS2(2, 3, FINE, COARSE, **DISCO), (2, *FINE), None),
        (th.DiscreteContinuousConvS2(2, 3, FINE, COARSE, **DISCO), (2, *FINE), torch.bfloat16),
        (th.SpectralConvS2(COARSE, COARSE, 2, 3, 1, GAUSS, GAUSS), (2, *COARSE), None),
        (th.RealSHT(*COARSE, grid=GAUSS), (2, *COARSE), None),
        (th.NeighborhoodAttentionS2(4, COARSE, COARSE, **attention), (4, *COARSE), None),
        (s2cnn.S2Convolution(1, 2, 2, 2, s2cnn.s2_near_identity_grid()), (1, 4, 4), None),
    ]:
        call = torch.autocast("cpu", dtype)(layer) if dtype else layer
        x = torch.randn(3, *shape)
        cotangent = torch.randn_like(call(x))
        expected = differentiate(call, x, cotangent, layer.parameters())
        for placements in ([Shard(0), Replicate()], [Shard(0), Shard(0)]):
            if placements[1].is_shard():
                # This round has parameters that are DTensors too.
                distribute_module(layer, mesh)
            sharded = [distribute_tensor(each, mesh, placements) for each in (x, cotangent)]
            got = differentiate(call, *sharded, layer.parameters())
            assert list(got[0].placements) == placements
            whole = [each.full_tensor() if isinstance(each, DTensor) else each for each in got]
            # Each rank rounds its own term of a weight's gradient.
            tolerance = 3e-2 if dtype else 1e-5
            assert_close(whole, list(expected), rtol=tolerance, atol=tolerance)
    with pytest.raises(RuntimeError, match="sharded only over its batch"):
        layer(distribute_tensor(x, mesh, [Shard(2), Replicate()]))


def check_pad(mesh, amounts, mode, **options):
    x = torch.randn(2, 5, 8, dtype=torch.float64)
    cotangent = torch.randn_like(th.pad(x, amounts, mode, **options))
    y, gradient = differentiate(lambda x: th.pad(x, amounts, mode, **options), x, cotangent)

    def cut(field, shapes):
        return field.split(shapes[0], -2)[thd.polar_group_rank()].split(shapes[1], -1)[
            thd.azimuth_group_rank()
        ]

    before = ([1, 4], [8, 0])
    after = (
        thd.pad_split_shapes(before[0], *amounts[2:]),
        thd.pad_split_shapes(before[1], *amounts[:2]),
    )
    splits = {"polar": (-2, before[0]), "azimuth": (2, before[1])}
    got = differentiate(
        lambda x: thd.pad(x, amounts, mode, splits=splits, **options),
        cut(x, before),
        cut(cotangent, after),
    )
    assert_close(got, (cut(y, after), cut(gradient, before)))

    placements = {
        "constant": [Shard(1), Partial()],
        "reflect": [Shard(1), Shard(1)],
        "replicate": [Replicate(), Shard(2)],
    }.get(mode, [Shard(1), Shard(2)])
    spread = distribute_tensor(x, mesh, [Replicate() if p.is_partial() else p for p in placements])
    if mode == "constant":
        spread = DTensor.from_local(
            spread.to_local() / 2, mesh, placements, shape=x.shape, stride=x.stride()
        )
    got = differentiate(
        lambda x: thd.pad(x, amounts, mode, **options).full_tensor(), spread, cotangent
    )
    assert_close((got[0], got[1].full_tensor()), (y, gradient))


def check_kfac():
    torch.manual_seed(0)
    x, directions = torch.randn(4, 3, 5), []
    for batch, group in ((x.flatten(0, 1), None), (x[dist.get_rank()], dist.group.WORLD)):
        torch.manual_seed(1)
        layer = torch.nn.Linear(5, 2)
        model = torch.nn.parallel.DistributedDataParallel(layer) if group else layer
        kfac = th.KFAC(model, torch.optim.SGD(layer.parameters(), 0.1), process_group=group)
        model(batch).square().mean().backward()
        kfac.step()
        directions.append(layer.weight.grad)
    assert_close(*directions)


def check_kfac_of_a_spectral_layer():
    torch.manual_seed(0)
    x, directions = torch.randn(4, 3, 2, 5, 8), []
    arguments = ((5, 8), (5, 8), 2, 3, 1, "legendre-gauss", "legendre-gauss")
    for batch, group in ((x.flatten(0, 1), None), (x[dist.get_rank()], dist.group.WORLD)):
        torch.manual_seed(1)
        layer = th.SpectralConvS2(*arguments)
        model = torch.nn.parallel.DistributedDataParallel(layer) if group else layer
        kfac = th.KFAC(model, torch.optim.SGD(layer.parameters(), 0.1), process_group=group)
        model(batch).square().mean().backward()
        kfac.step()
        assert not kfac.skipped
        directions.append(layer.weight.grad)
    assert_close(*directions)
    split = thd.DistributedSpectralConvS2(*arguments)
    kfac = th.KFAC(split, torch.optim.SGD(split.parameters(), 0.1))
    assert kfac.skipped == {"": "it runs on several ranks"}


def check_kfac_of_a_layer_that_one_rank_uses():
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(5, 2, bias=False), torch.randn(3, 5)
    kfac = th.KFAC(layer, torch.optim.SGD(layer.parameters(), 0.1), process_group=dist.group.WORLD)
    if dist.get_rank() == 2:
        layer(x).square().mean().backward()
    kfac.step()
    assert_close(kfac.state_dict()["layers"][""]["A_avg"][0, 0], x[:, 0].square().mean())


def main(rank, meeting):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{meeting}", datetime.timedelta(seconds=120), 4, rank)
    # The polar axis is the faster one here, unlike in sphere's own meshes.
    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("azimuth", "polar"))
    thd.init(mesh.get_group("polar"), mesh.get_group("azimuth"))
    for layer in LAYERS:
        check_layer(th, *layer)
    check_ring_layers()
    check_layer(v08, "RealSHT", (7, 13, 5, 3), {}, (3, 7, 13))
    default_cutoff = (1, 1, COARSE, COARSE, 2, "piecewise linear", "nodal", 1, GAUSS, GAUSS)
    check_layer(v092, "DiscreteContinuousConvS2", default_cutoff, {}, (1, 1, *COARSE))
    check_layer(
        v090, "DiscreteContinuousConvS2", (1, 2, FINE, COARSE, 2, "zernike"), {}, (1, *FINE)
    )
    check_layer(th, "RealSHT", (7, 13), {"exact": True}, (3, 7, 13))
    check_attention()
    check_16_bits()
    check_a_rank_drops_its_programs()
    check_primitives()
    check_batch_shards(mesh)
    check_pad(mesh, (1, 2, 2, -1), "constant", value=0.5)
    check_pad(mesh, (0, 3, 4, 1), "reflect")
    check_pad(mesh, (2, -1, -2, 3), "replicate")
    check_pad(mesh, (3, 1, 1, 2), "circular")
    check_pad(mesh, (1, 9, 2, 1), "geodesic", pole_rows=(True, False), vector_channels=[1])
    check_kfac()
    check_kfac_of_a_spectral_layer()
    check_kfac_of_a_layer_that_one_rank_uses()
    dist.barrier()
    thd.finalize()
    assert not thd.is_initialized()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
