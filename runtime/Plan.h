// A plan is everything needed to run a compiled graph, apart from the kernels' machine code.

#pragma once

#include "runtime/tables/Recipe.h"

#include <span>
#include <string>
#include <vector>

namespace sphere::runtime {

/// An argument or a result of a graph: dense and row-major.
struct TensorInfo {
  std::string name;
  tables::Precision precision;
  std::vector<int64_t> shape;

  [[nodiscard]] int64_t getElementCount() const;
  [[nodiscard]] int64_t getBytes() const;
  /// For example "f32[64, 360, 720]".
  [[nodiscard]] std::string getTypeName() const;

  /// Calls `use` with `data` as a span of float or of double.
  template <typename Use> auto visit(void *data, Use use) const {
    if (precision == tables::Precision::Single)
      return use(std::span(static_cast<float *>(data), getElementCount()));
    return use(std::span(static_cast<double *>(data), getElementCount()));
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
  enum class Space : uint8_t { Input, Output, Table, Arena };
  Space space;
  /// A byte offset for the arena, and otherwise an index into that list.
  int64_t position;
};

/// One kernel launch. Its work items are independent, and neighbouring items share work when the
/// same thread takes them in order.
struct Step {
  /// An index into the kernels; equal steps share one.
  int64_t kernel;
  std::vector<BufferRef> arguments;
  /// The earlier steps whose results it reads.
  std::vector<int64_t> dependencies;
  int64_t itemCount;
  /// For each thread.
  int64_t scratchBytes;
  double operations;
  /// Read from and written to inputs, outputs, tables and the arena.
  double trafficBytes;
  std::string summary;
  std::vector<std::string> notes;
};

struct Plan {
  Signature signature;
  std::vector<Table> tables;
  /// In an order that respects the dependencies and the reuse of the arena.
  std::vector<Step> steps;
  int64_t arenaBytes = 0;

  [[nodiscard]] int64_t getTableBytes() const;
  [[nodiscard]] int64_t getScratchBytes() const;
  /// Tables, arena and scratch: all that a run holds beyond its inputs and outputs.
  [[nodiscard]] int64_t getWorkingBytes(int threads) const;
  /// The same with the inputs and outputs.
  [[nodiscard]] int64_t getPeakBytes(int threads) const;
};

std::string describe(const Plan &plan, int threads);

/// For example "1.25 GB" for 1.25e9 and "B".
std::string formatQuantity(double amount, const std::string &unit);

} // namespace sphere::runtime
