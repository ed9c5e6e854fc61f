// A plan is everything needed to run a compiled graph, apart from the kernels' machine code.

#pragma once

#include "runtime/plan/BlockCopy.h"
#include "runtime/plan/LibraryCall.h"
#include "runtime/tables/Recipe.h"

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace sphere::runtime {

/// Where one rank's tensor lies in the global one.
struct Shard {
  std::vector<int64_t> globalShape;
  std::vector<int64_t> offset;
  /// The block is the sum of this many ranks' tensors, of which this is number `term`.
  int64_t term = 0;
  int64_t terms = 1;
  /// Counts the ranks that hold the same values.
  int64_t replica = 0;
};

/// One rank's part of an argument or a result of a graph: dense and row-major.
struct TensorInfo {
  std::string name;
  ElementType element;
  std::vector<int64_t> shape;
  Shard shard{};
  /// The last axis of `shape` is then the real and the imaginary part, and hosts do not see it.
  bool isComplex = false;
  /// Of a result: the argument whose memory the host may give it.
  std::optional<int64_t> updates{};

  [[nodiscard]] int64_t getElementCount() const;
  [[nodiscard]] int64_t getBytes() const;
  [[nodiscard]] std::vector<int64_t> getHostShape() const {
    return {shape.begin(), shape.end() - int(isComplex)};
  }
  /// The tensor of which this is one rank's part.
  [[nodiscard]] TensorInfo getWhole() const {
    const std::vector<int64_t> &whole = shard.globalShape;
    return {name, element, whole, {whole, std::vector<int64_t>(whole.size())}, isComplex, updates};
  }
  /// For example "f32[64, 360, 720]".
  [[nodiscard]] std::string getTypeName() const;

  /// Calls `use` with `data` as a span of the C++ type of the elements.
  template <typename Use> auto visit(void *data, Use use) const {
    return withStoredType(element, [&]<typename T>(T) {
      return use(std::span(static_cast<T *>(data), getElementCount()));
    });
  }
};

struct Signature {
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

struct Table {
  tables::Recipe recipe;
  int64_t bytes;
};

/// Where a step finds one of its arguments.
struct BufferRef {
  enum class Space : uint8_t { Input, Output, Table, Arena, Staging, Cursor };
  Space space;
  /// A byte offset for the arena and the staging area, and otherwise an index into that list. A
  /// cursor is an address that a loop sets anew for each trip.
  int64_t position;
};

struct Move {
  BufferRef from, to;
  BlockCopy copy;
};

/// All that an exchange sends to one peer, or receives from it.
struct Packet {
  int peer;
  BufferRef buffer;
  int64_t bytes;
};

/// One rank's part of some collectives that start and end together.
struct Exchange {
  struct Collective {
    std::string summary;
    int64_t ownBytes, busiestBytes, totalBytes;
  };

  std::vector<Collective> collectives;
  /// At the start.
  std::vector<Move> packs;
  std::vector<Packet> sends, receives;
  /// At the wait, before and after the messages arrive.
  std::vector<Move> ownMoves, unpacks;
};

/// Repeats the steps that follow its own, up to `lastStep`.
struct Loop {
  /// The trips write to `last` and `spare` in turn, so that the last one ends in `last`.
  struct Carried {
    BufferRef initial, last, spare;
    /// The cursors through which a trip reads and writes.
    int64_t current, next;
  };
  /// A tensor with an entry for each trip.
  struct Stack {
    BufferRef whole;
    int64_t entryBytes, cursor;
    /// If kernels cannot use an entry where it lies, it is copied to or from here.
    std::optional<BufferRef> aligned;
  };

  int64_t trips;
  bool isReversed;
  size_t lastStep = 0;
  std::vector<Carried> carried{};
  /// The trips read the first kind, and write the second.
  std::vector<Stack> scanned{}, stacked{};
};

/// A kernel launch, the start of an exchange or the wait for it, or the start of a loop. A kernel's
/// work items are independent, and neighbouring items share work when the same thread takes them in
/// order.
struct Step {
  enum class Kind : uint8_t { Kernel, Start, Wait, Loop };
  Kind kind = Kind::Kernel;
  /// Into the exchanges, the loops or the kernels; equal steps share a kernel.
  int64_t index;
  std::vector<BufferRef> arguments;
  /// The earlier steps whose results it reads.
  std::vector<int64_t> dependencies;
  /// On a GPU, the blocks.
  int64_t itemCount;
  /// For each thread of a CPU. On a GPU, the shared memory that a block gets at its launch.
  int64_t scratchBytes;
  /// Of a block on a GPU.
  int64_t blockThreads = 0;
  /// In place of a kernel.
  LibraryCall call;
  double operations;
  /// Read from and written to inputs, outputs, tables and the arena.
  double trafficBytes;
  /// Only a plan for a GPU has predictions.
  double predictedSeconds = 0;
  std::string summary;
  std::vector<std::string> notes;
  /// How often the loops around it run it. Its other figures are for one time.
  int64_t repeats = 1;
};

struct Plan {
  Signature signature;
  std::vector<Table> tables;
  /// In an order that respects the dependencies and the reuse of the arena.
  std::vector<Step> steps;
  std::vector<Exchange> exchanges;
  std::vector<Loop> loops;
  std::vector<std::string> cursorNames;
  int64_t arenaBytes = 0;
  /// For messages that are packed.
  int64_t stagingBytes = 0;

  /// For example "polar=3, azimuth=2".
  std::string mesh;
  int64_t rank = 0;
  /// In one run, by each rank.
  std::vector<int64_t> bytesSent;
  /// The GPU for which the times of the steps are predicted, if they are.
  std::string predictedFor;

  [[nodiscard]] int64_t getTableBytes() const;
  /// Tables, arena, staging and scratch: all that a run holds beyond its inputs and outputs.
  [[nodiscard]] int64_t getWorkingBytes(int threads) const;
  /// The same with the inputs and outputs.
  [[nodiscard]] int64_t getPeakBytes(int threads) const;
};

/// When a run began, and then when each of its steps ended. The steps of a loop are shown as if
/// each had done all its trips at once.
using Timeline = std::vector<std::chrono::steady_clock::time_point>;
Timeline makeTimeline(Timeline::value_type begin, std::span<const std::chrono::nanoseconds> steps);

/// A few words for one step.
std::string summarise(const Plan &plan, const Step &step);
/// `threads` is 0 for a GPU.
std::string describe(const Plan &plan, int threads);

/// For example "1.25 GB" for 1.25e9 and "B".
std::string formatQuantity(double amount, const std::string &unit);

} // namespace sphere::runtime
