#pragma once

#include "io/StoredArray.h"
#include "tools/sphere-run/Weights.h"

namespace sphere::run {

struct Buffers {
  explicit Buffers(const std::vector<runtime::TensorInfo> &tensors);
  std::vector<runtime::HostBuffer> owners;
  std::vector<void *> data;
};

/// One rank's part of the arguments, from files or random. Of the terms of a partial sum, the first
/// gets the values. Failures throw Error.
class Inputs {
public:
  /// An argument from a file with coordinates.
  struct Field {
    std::string name;
    std::vector<int64_t> shape;
    files::Coordinates coordinates;
    std::string units;
  };

  Inputs(const CommandLine &line, const Program &program);

  /// A line for each field and each file of weights.
  [[nodiscard]] std::string summarise() const;

  Weights weights;
  Buffers buffers;
  /// All have the same first longitude.
  std::vector<Field> fields;

private:
  void read(const std::string &source, std::optional<double> fill,
            const runtime::TensorInfo &tensor, void *data, const FieldGrids &grids);
  void addField(Field field, const FieldGrids &grids);
};

/// Splits FILE:VARIABLE, unless a file has the whole name.
std::pair<std::string, std::string> splitSource(const std::string &source);

/// The index of the tensor called `name`. `role` is "input" or "output", for the Error.
size_t findTensor(const std::vector<runtime::TensorInfo> &tensors, const std::string &name,
                  const std::string &role);

/// Without its leading extents of 1, by which a file may differ from a tensor.
std::vector<int64_t> dropLeadingOnes(std::span<const int64_t> shape);

} // namespace sphere::run
