#include "runtime/tables/WignerTable.h"

#include "runtime/tables/Wigner.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sphere::tables {
namespace {

/// Of a GPU, whose lines are twice as long as a CPU's.
constexpr int64_t kCacheLine = 128;

struct Strip {
  int64_t row;
  int64_t firstOrder;
  /// Even, so that a degree's parity is that of its place.
  int64_t firstDegree;
  int64_t degreeBlocks;
  int64_t offset;
};

/// Visits the strips in order, and returns the size of the table.
template <typename Visit>
int64_t forEachStrip(const WignerTable &table, int64_t valueBytes, Visit visit) {
  int64_t rings = table.countRingBlocks() * table.panelRings;
  int64_t head = table.getHeaderLength() + (table.pairsDegrees ? 2 : 1) * rings;
  int64_t offset = (head * 8 + kCacheLine - 1) / kCacheLine * kCacheLine;
  for (int64_t row = table.rows.begin; row < table.rows.end; ++row) {
    for (int64_t i = 0; i < table.getStripsPerRow(); ++i) {
      int64_t tile = std::min(i / table.getStripsPerTile() * table.tileOrders,
                              table.orders.size() - table.tileOrders);
      int64_t order = table.orders.begin + tile + i % table.getStripsPerTile() * table.lanes;
      int64_t first = std::min(std::max(std::abs(row), order), table.degrees) / 2 * 2;
      int64_t blocks = (table.degrees - first + table.getPanelSpan() - 1) / table.getPanelSpan();
      visit(Strip{row, order, first, blocks, offset});
      int64_t degrees = blocks * table.getPanelSpan();
      int64_t fields = table.pairsDegrees ? WignerTable::kPairFields * degrees / 2 : 3 * degrees;
      offset +=
          table.lanes * (table.recurs ? (2 * rings + fields) * 8 : rings * degrees * valueBytes);
    }
  }
  return offset;
}

/// The recurrence of one order over the steps of a strip. Before its first step a = b = g = 0, so
/// the state only turns by a quarter in each step, and arrives there as (seed, 0).
struct Lane {
  Lane(const Strip &strip, int64_t order, int64_t steps, bool pairsDegrees)
      : seed(strip.row, order),
        delay((std::max(std::abs(strip.row), order) - strip.firstDegree) / (pairsDegrees ? 2 : 1)),
        a(steps), b(steps), g(steps + 1) {
    if (pairsDegrees) {
      takePairs(order, steps);
      return;
    }
    for (int64_t k = delay; k < steps; ++k) {
      WignerStep<double> step(strip.firstDegree + k, strip.row, order);
      setStep(k, step.slope, step.shift, step.previous);
    }
  }

  void setStep(int64_t k, double slope, double shift, double previous) {
    g[delay] = 1;
    g[k + 1] = k == delay ? 1 : previous * g[k - 1];
    a[k] = slope * g[k] / g[k + 1];
    b[k] = shift * g[k] / g[k + 1];
  }

  /// cos θ d[l] = up d[l + 1] + down d[l − 1], which is applied twice.
  void takePairs(int64_t order, int64_t steps) {
    struct Neighbours {
      double up, down;
    };
    auto findNeighbours = [&](int64_t degree) {
      WignerStep<double> step(degree, 0, order);
      return Neighbours{1 / step.slope, step.previous / step.slope};
    };
    even = nextEven = odd = std::vector<double>(steps);
    Neighbours own = findNeighbours(order);
    // The first odd function is the seed times this and cos θ.
    double start = 1 / own.up;
    for (int64_t k = delay, l = order; k < steps; ++k, l += 2) {
      Neighbours middle = findNeighbours(l + 1);
      Neighbours next = findNeighbours(l + 2);
      double slope = 1 / (middle.up * next.up);
      setStep(k, slope, slope * (middle.up * next.down + middle.down * own.up),
              slope * middle.down * own.down);
      odd[k] = start * g[k];
      even[k] = odd[k] * own.up;
      nextEven[k] = odd[k] * next.down;
      own = next;
    }
  }

  WignerSeed seed;
  int64_t delay;
  std::vector<double> a, b, g;
  /// Only with pairs.
  std::vector<double> even, nextEven, odd;
};

// The C library's functions for these two would take most of the time to build a table.
int getExponent(double size) { return int(std::bit_cast<uint64_t>(size) >> 52) - 1023; }
double getPowerOfTwo(int exponent) {
  return std::bit_cast<double>(uint64_t(exponent + 1023) << 52);
}

/// One lane on one block of rings. A value is q * 2^exponent, since it starts far below the range
/// of a double.
struct State {
  State(const Lane &lane, std::span<const HalfAngle> angles, int64_t rings)
      : current(rings), previous(rings), exponents(rings) {
    for (size_t j = 0; j < angles.size(); ++j) {
      double seed = lane.seed.getScaled(angles[j], exponents[j]);
      (lane.delay % 2 ? previous : current)[j] = (lane.delay + 1) % 4 < 2 ? seed : -seed;
    }
  }

  void step(double a, double b, const double *cosines) {
    for (size_t j = 0; j < current.size(); ++j)
      previous[j] = (a * cosines[j] - b) * current[j] - previous[j];
    std::swap(current, previous);
  }

  /// Returns the largest exponent.
  int normalise() {
    int largest = INT32_MIN;
    for (size_t j = 0; j < current.size(); ++j) {
      double size = std::max(std::abs(current[j]), std::abs(previous[j]));
      if (size == 0)
        continue;
      int shift = getExponent(size);
      double factor = getPowerOfTwo(-shift);
      current[j] *= factor;
      previous[j] *= factor;
      largest = std::max(largest, exponents[j] += shift);
    }
    return largest;
  }

  /// Zero where it would be slow and could never matter.
  [[nodiscard]] double getScale(size_t ring) const {
    return exponents[ring] < -900 ? 0 : getPowerOfTwo(exponents[ring]);
  }

  std::vector<double> current, previous;
  std::vector<int> exponents;
};

template <typename T> class TableWriter {
public:
  TableWriter(const WignerTable &table, T *memory)
      : table(table), bytes(reinterpret_cast<char *>(memory)),
        entry(reinterpret_cast<int64_t *>(memory)),
        cosines(reinterpret_cast<double *>(memory) + table.getHeaderLength()),
        variables(cosines + (table.pairsDegrees ? table.countRingBlocks() * table.panelRings : 0)),
        blockSteps(table.pairsDegrees ? table.panelDegrees : table.getPanelSpan()) {
    auto rings = getRings(table.grid);
    for (int64_t j = 0; j < table.getRingCount(); ++j) {
      angles.emplace_back(rings->colatitudes[j]);
      cosines[j] = std::cos(rings->colatitudes[j]);
      if (table.pairsDegrees)
        variables[j] =
            double(std::pow(std::cos(static_cast<long double>(rings->colatitudes[j])), 2));
    }
  }

  /// The functions matter on a band of rings around one that is known, so the search stops at its
  /// ends.
  void write(const Strip &strip) {
    entry[WignerTable::kData] = strip.offset;
    entry[WignerTable::kFirstDegree] = strip.firstDegree;
    entry[WignerTable::kDegreeBlocks] = strip.degreeBlocks;
    int64_t *starts = entry + WignerTable::kStarts;
    std::fill_n(starts, table.countRingBlocks(), strip.degreeBlocks);
    entry += table.getEntryLength();
    lanes.clear();
    for (int64_t lane = 0; lane < table.lanes; ++lane)
      lanes.emplace_back(strip, strip.firstOrder + lane, strip.degreeBlocks * blockSteps,
                         table.pairsDegrees);
    if (table.recurs)
      writeCoefficients(strip);

    auto peak = double(strip.row * strip.firstOrder) /
                std::max(1.0, std::pow(double(std::max(std::abs(strip.row), strip.firstOrder)), 2));
    int64_t centre =
        (std::lower_bound(cosines, cosines + table.getRingCount() - 1, peak, std::greater()) -
         cosines) /
        table.panelRings;
    starts[centre] = writeRingBlock(strip, centre);
    for (int64_t step : {-1, 1})
      for (int64_t block = centre + step; block >= 0 && block < table.countRingBlocks();
           block += step)
        if (starts[block] = writeRingBlock(strip, block); starts[block] == strip.degreeBlocks)
          break;
  }

private:
  /// Below this power of two a value is lost in the rounding of any sum of them.
  static constexpr int kNegligible = sizeof(T) == sizeof(float) ? -30 : -62;

  [[nodiscard]] double *getStates(const Strip &strip) const {
    return reinterpret_cast<double *>(bytes + strip.offset);
  }

  void writeCoefficients(const Strip &strip) {
    double *out = getStates(strip) + table.countRingBlocks() * table.panelRings * 2 * table.lanes;
    std::vector fields = {&Lane::a, &Lane::b, &Lane::g};
    if (table.pairsDegrees)
      fields = {&Lane::a, &Lane::b, &Lane::even, &Lane::nextEven, &Lane::odd};
    for (size_t k = 0; k < lanes.front().a.size(); ++k)
      for (auto field : fields)
        for (const Lane &lane : lanes)
          *out++ = (lane.*field)[k];
  }

  /// Returns the first degree block that matters.
  int64_t writeRingBlock(const Strip &strip, int64_t ringBlock) {
    Interval rings = Interval{0, table.getRingCount()}.intersect(
        {ringBlock * table.panelRings, (ringBlock + 1) * table.panelRings});
    std::vector<State> states;
    states.reserve(lanes.size());
    for (const Lane &lane : lanes)
      states.emplace_back(lane, std::span(angles).subspan(rings.begin, rings.size()),
                          table.panelRings);
    std::vector<State> before;
    int64_t start = 0;
    for (; start < strip.degreeBlocks; ++start) {
      before = states;
      if (advance(states, start, rings.begin, nullptr) > kNegligible)
        break;
    }
    if (table.recurs && start < strip.degreeBlocks)
      writeStates(before, getStates(strip) + rings.begin * 2 * table.lanes);
    int64_t panelLength = table.getPanelSpan() * table.panelRings * table.lanes;
    for (int64_t block = start; !table.recurs && block < strip.degreeBlocks; ++block)
      advance(before, block, rings.begin,
              reinterpret_cast<T *>(bytes + strip.offset) +
                  (block * table.countRingBlocks() + ringBlock) * panelLength);
    return start;
  }

  void writeStates(const std::vector<State> &states, double *out) const {
    for (int64_t j = 0; j < table.panelRings; ++j)
      for (auto field : {&State::current, &State::previous})
        for (const State &state : states)
          *out++ = (state.*field)[j] * state.getScale(j);
  }

  /// Goes through one degree block, writing its panels if there is a place for them. Returns the
  /// largest exponent at its end.
  int advance(std::vector<State> &states, int64_t block, int64_t firstRing, T *panels) const {
    int largest = INT32_MIN;
    std::vector<double> scales(panels ? table.panelRings : 0);
    for (int64_t lane = 0; lane < table.lanes; ++lane) {
      State &state = states[lane];
      for (size_t j = 0; j < scales.size(); ++j)
        scales[j] = state.getScale(j);
      for (int64_t i = 0, k = block * blockSteps; i < blockSteps; ++i, ++k) {
        int64_t line = i % table.getParities() * table.panelDegrees + i / table.getParities();
        for (size_t j = 0; j < scales.size(); ++j) {
          double value = lanes[lane].g[k] * state.current[j] * scales[j];
          panels[(line * table.panelRings + j) * table.lanes + lane] =
              std::abs(value) < 1e-30 ? 0 : T(value);
        }
        state.step(lanes[lane].a[k], lanes[lane].b[k], variables + firstRing);
      }
      largest = std::max(largest, state.normalise());
    }
    return largest;
  }

  const WignerTable &table;
  char *bytes;
  int64_t *entry;
  double *cosines;
  /// The cosines, or with pairs their squares.
  double *variables;
  int64_t blockSteps;
  std::vector<HalfAngle> angles;
  std::vector<Lane> lanes;
};

} // namespace

int64_t WignerTable::getBytes(int64_t valueBytes) const {
  return forEachStrip(*this, valueBytes, [](const Strip &) {});
}

template <typename T> void WignerTable::fill(T *table) const {
  TableWriter<T> writer(*this, table);
  forEachStrip(*this, sizeof(T), [&](const Strip &strip) { writer.write(strip); });
}

template void WignerTable::fill(float *) const;
template void WignerTable::fill(double *) const;

} // namespace sphere::tables
