#include "runtime/saved/SavedRank.h"

#include "runtime/Archive.h"

namespace sphere {

SPHERE_ARCHIVE_FIELDS(Interval, begin, end)
SPHERE_ARCHIVE_FIELDS(AxisTrace::Source, input, axis, extent, role, grids)
SPHERE_ARCHIVE_FIELDS(AxisTrace::Run, source, start, step, count)
SPHERE_ARCHIVE_FIELDS(AxisTrace::Origin, runs, isPart)
SPHERE_ARCHIVE_FIELDS(AxisTrace::Result, axes, dropped, inputs)
SPHERE_ARCHIVE_FIELDS(AxisTrace, sources, families, results, showsLongitudes)

namespace tables {

SPHERE_ARCHIVE_FIELDS(Grid, kind, nlat, nlon, firstLongitude, lengths)
SPHERE_ARCHIVE_FIELDS(Basis, kind, first, second, samples)
SPHERE_ARCHIVE_FIELDS(DiscoFilter, centres, samples, basis, norm, cutoff, legacy, transposed,
                      centreShare, sampleShare, through)
SPHERE_ARCHIVE_FIELDS(ProfileRecipe, profile, from, to)
SPHERE_ARCHIVE_FIELDS(ExactWeights, grid)
SPHERE_ARCHIVE_FIELDS(WignerPoints, bandwidth, isOnSphere, angles)
SPHERE_ARCHIVE_FIELDS(StencilRecipe, part, filter, adjoint, stripWidth, termGroup)
SPHERE_ARCHIVE_FIELDS(WignerTable, grid, degrees, rows, orders, tileOrders, lanes, recurs,
                      panelDegrees, panelRings, pairsDegrees)
SPHERE_ARCHIVE_FIELDS(ChirpTable, grid, rings, orders, width, radices, isByButterfly)
SPHERE_ARCHIVE_FIELDS(InterpolationTable, from, to, adjoint, rows, columns)
SPHERE_ARCHIVE_FIELDS(BlobRecipe, bytes)
SPHERE_ARCHIVE_FIELDS(Recipe, content, element)

template <typename Archive> void serialize(Archive &archive, BasisSamples &samples) {
  std::vector<double> values(samples.get().begin(), samples.get().end());
  archive(values);
  if (Archive::is_loading::value && !values.empty())
    samples = BasisSamples(std::move(values));
}

template <typename Archive> void serialize(Archive &, WeightRecipe &) {
  throw Error("internal error: weights join a plan only when it is loaded");
}

} // namespace tables

namespace runtime {

SPHERE_ARCHIVE_FIELDS(Shard, globalShape, offset, term, terms, replica)
SPHERE_ARCHIVE_FIELDS(TensorInfo, name, element, shape, shard, isComplex, updates)
SPHERE_ARCHIVE_FIELDS(Signature, inputs, outputs)
SPHERE_ARCHIVE_FIELDS(Table, recipe, bytes)
SPHERE_ARCHIVE_FIELDS(BufferRef, space, position)
SPHERE_ARCHIVE_FIELDS(Move, from, to, copy)
SPHERE_ARCHIVE_FIELDS(Packet, peer, buffer, bytes)
SPHERE_ARCHIVE_FIELDS(Exchange::Collective, summary, ownBytes, busiestBytes, totalBytes)
SPHERE_ARCHIVE_FIELDS(Exchange, collectives, packs, sends, receives, ownMoves, unpacks)
SPHERE_ARCHIVE_FIELDS(Loop::Carried, initial, last, spare, current, next)
SPHERE_ARCHIVE_FIELDS(Loop::Stack, buffer, entryBytes, cursor, aligned)
SPHERE_ARCHIVE_FIELDS(Loop, trips, isReversed, lastStep, carried, scanned, stacked)
SPHERE_ARCHIVE_FIELDS(FftCall, points, rows, element, isReal, isInverse)
SPHERE_ARCHIVE_FIELDS(ProductCall::Matrices, buffer, element, offset, isTransposed, lineStride,
                      batchStride)
SPHERE_ARCHIVE_FIELDS(ProductCall, batches, rows, columns, depth, lhs, rhs, result, rounds)
SPHERE_ARCHIVE_FIELDS(TriangleCall, kind, count, order, element)
SPHERE_ARCHIVE_FIELDS(Step, kind, index, arguments, dependencies, itemCount, scratchBytes,
                      blockThreads, call, operations, trafficBytes, predictedSeconds, summary,
                      notes, repeats)
SPHERE_ARCHIVE_FIELDS(Plan, signature, tables, steps, exchanges, loops, cursorNames, arenaBytes,
                      stagingBytes, mesh, rank, bytesSent, predictedFor)

} // namespace runtime

namespace saved {

SPHERE_ARCHIVE_FIELDS(SavedRank, plan, axes, kernels)

SavedRank SavedRank::fromBytes(std::string_view bytes) { return runtime::unpack<SavedRank>(bytes); }

std::string SavedRank::toBytes() const { return runtime::pack(*this); }

} // namespace saved
} // namespace sphere
