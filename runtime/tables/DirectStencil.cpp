#include "runtime/tables/DirectStencil.h"

#include "runtime/tables/DiscoValues.h"

#include <algorithm>
#include <numeric>

namespace sphere::tables {
namespace {

/// Visits each point with its tap and the index of its [output ring][output phase].
template <typename Visit>
void forEachTap(const DiscoGeometry &geometry, bool adjoint, Visit visit) {
  int64_t stride = geometry.getFilter().getStride();
  int64_t length = geometry.getFilter().centres.nlon;
  for (const DiscoGeometry::Run &run : geometry.getRuns()) {
    for (int64_t i = 0; i < run.count; ++i) {
      int64_t column = geometry.getColumn(run, i);
      int64_t phase = column % stride;
      int64_t shift = column / stride;
      if (adjoint)
        visit(run.offset + i, run.sampleRing * stride + phase,
              Tap{int32_t(run.centreRing), 0, int32_t((length - shift) % length)});
      else
        visit(run.offset + i, run.centreRing,
              Tap{int32_t(run.sampleRing), int32_t(phase), int32_t(shift)});
    }
  }
}

} // namespace

std::vector<int64_t> getTapStarts(const DiscoGeometry &geometry, bool adjoint) {
  int64_t stride = geometry.getFilter().getStride();
  int64_t phases = adjoint ? stride : 1;
  std::vector<int64_t> starts(geometry.getBands(adjoint).size() * phases + 1);
  for (const DiscoGeometry::Run &run : geometry.getRuns()) {
    int64_t ring = adjoint ? run.sampleRing : run.centreRing;
    for (int64_t i = 0; i < std::min(phases, run.count); ++i)
      starts[ring * phases + geometry.getColumn(run, i) % phases + 1] +=
          (run.count - i + phases - 1) / phases;
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

void fillTaps(const DiscoGeometry &geometry, bool adjoint, Tap *taps) {
  std::vector<int64_t> next = getTapStarts(geometry, adjoint);
  forEachTap(geometry, adjoint, [&](int64_t, int64_t list, Tap tap) { taps[next[list]++] = tap; });
}

int64_t getValuesPerTap(const DiscoFilter &filter, int64_t termGroup) {
  return (std::ssize(listFunctions(filter.basis)) + termGroup - 1) / termGroup * termGroup;
}

template <typename T>
void fillTapValues(const DiscoGeometry &geometry, bool adjoint, int64_t termGroup, T *table) {
  int64_t perTap = getValuesPerTap(geometry.getFilter(), termGroup);
  std::vector<double> values = computeDiscoValues(geometry);
  int64_t functions = std::ssize(listFunctions(geometry.getFilter().basis));
  std::vector<int64_t> next = getTapStarts(geometry, adjoint);
  forEachTap(geometry, adjoint, [&](int64_t point, int64_t list, Tap) {
    std::copy_n(&values[point * functions], functions, table + next[list]++ * perTap);
  });
}

template void fillTapValues(const DiscoGeometry &, bool, int64_t, float *);
template void fillTapValues(const DiscoGeometry &, bool, int64_t, double *);

} // namespace sphere::tables
