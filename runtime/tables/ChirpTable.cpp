#include "runtime/tables/ChirpTable.h"

#include "runtime/tables/Fourier.h"

#include <bit>

namespace sphere::tables {
namespace {

constexpr int64_t kMostLanes = 16;

/// A power of two, or three times one.
int64_t chooseBlock(int64_t longest) {
  int64_t least = std::max<int64_t>(16, (longest + kMostChirpBlocks - 1) / kMostChirpBlocks);
  auto power = int64_t(std::bit_ceil(uint64_t(least)));
  return power / 4 * 3 >= least ? power / 4 * 3 : power;
}

} // namespace

ChirpLayout ChirpTable::layOut() const {
  auto findPartner = [&](int64_t ring) {
    int64_t mirror = grid.nlat - 1 - ring;
    return rings.contains(mirror) && grid.getLength(mirror) == grid.getLength(ring) ? mirror : ring;
  };
  ChirpLayout layout;
  int64_t partnered = 0;
  for (int64_t ring = rings.begin; ring < rings.end; ++ring)
    partnered += int64_t(findPartner(ring) != ring);
  layout.hasPartners = 2 * partnered > rings.size();
  layout.negativeOrders = layout.hasPartners ? orders - 1 : 0;
  for (int64_t ring = rings.begin; ring < rings.end; ++ring)
    if (int64_t partner = layout.hasPartners ? findPartner(ring) : ring; partner >= ring)
      layout.pairs.push_back({ring, partner});
  while (std::ssize(layout.pairs) % width != 0)
    layout.pairs.push_back(layout.pairs.back());

  int64_t outputs = layout.negativeOrders + orders;
  std::vector<int64_t> longest(layout.pairs.size() / width);
  for (size_t i = 0; i < layout.pairs.size(); ++i)
    longest[i / width] = std::max(longest[i / width], grid.getLength(layout.pairs[i][0]));
  int64_t mostPoints = std::ranges::max(longest) + outputs - 1;
  layout.block = chooseBlock(mostPoints);
  layout.mostBlocks = (mostPoints + layout.block - 1) / layout.block;
  layout.values = layout.findRoots(layout.mostBlocks + 1);
  for (int64_t length : longest) {
    ChirpLayout::Group group{(length + outputs - 1 + layout.block - 1) / layout.block,
                             (length + kMostLanes - 1) / kMostLanes * kMostLanes, layout.values};
    layout.groups.push_back(group);
    layout.values += 2 * width * (group.points + group.blocks * layout.block + outputs);
  }
  // A kernel may load a whole vector at the last factor.
  layout.values += kMostLanes;
  return layout;
}

template <typename T> void ChirpTable::fill(T *table) const {
  ChirpLayout layout = layOut();
  std::vector<FourierTransform> transforms;
  std::vector<std::vector<int64_t>> positions;
  for (int64_t blocks = 1; blocks <= layout.mostBlocks; ++blocks) {
    int64_t length = blocks * layout.block;
    T *roots = table + layout.findRoots(blocks);
    auto addRoot = [&](int64_t power, int64_t span) {
      Complex root = getRootOfUnity(power, span);
      *roots++ = T(root.real());
      *roots++ = T(root.imag());
    };
    for (int64_t i = 0; i < length && !isByButterfly; ++i)
      addRoot(i, length);
    // All lengths share the passes of a single block.
    int64_t span = isByButterfly ? length : 0;
    for (int64_t radix : blocks == 1 ? radices : std::vector{blocks}) {
      for (int64_t point = 1; point < radix; ++point)
        for (int64_t butterfly = 0; butterfly < span / radix; ++butterfly)
          addRoot(point * butterfly, span);
      span /= radix;
    }
    std::vector<int64_t> passes = radices;
    passes.insert(passes.begin(), blocks);
    positions.push_back(findFrequencies(passes));
    transforms.emplace_back(length);
  }

  int64_t below = layout.negativeOrders;
  for (int64_t pair = 0; pair < std::ssize(layout.pairs); ++pair) {
    const ChirpLayout::Group &group = layout.groups[pair / width];
    int64_t ring = layout.pairs[pair][0];
    int64_t points = grid.getLength(ring);
    int64_t length = group.blocks * layout.block;
    auto put = [&](int64_t entry, Complex factor) {
      T *at = table + group.offset + 2 * width * entry + pair % width;
      at[0] = T(factor.real());
      at[width] = T(factor.imag());
    };
    std::vector<Complex> chirp(points + orders);
    for (int64_t t = 0; t < std::ssize(chirp); ++t)
      chirp[t] = getRootOfUnity(t * t, 2 * points);
    for (int64_t point = 0; point < points; ++point)
      put(point, chirp[point]);

    // Order k comes out at the place k + `below`.
    std::vector<Complex> filter(length);
    for (int64_t t = 1 - points; t < below + orders; ++t)
      filter[(t + length) % length] = std::conj(chirp[std::abs(t - below)]) / double(length);
    transforms[group.blocks - 1].run(filter);
    int64_t runs = isByButterfly ? radices.back() : 1;
    for (int64_t k = 0; k < length; ++k) {
      int64_t position = positions[group.blocks - 1][k];
      put(group.points + position % runs * (length / runs) + position / runs, filter[k]);
    }

    auto halfSteps = int64_t(2 * grid.getOffset(ring));
    for (int64_t k = -below; k < orders; ++k)
      put(group.points + length + below + k,
          getRootOfUnity(k * (k + halfSteps), 2 * points) * (layout.hasPartners ? 0.5 : 1));
  }
}

template void ChirpTable::fill(float *) const;
template void ChirpTable::fill(double *) const;

} // namespace sphere::tables
