#include "io/NetCdf.h"

#include "io/NetCdfLabels.h"
#include "io/Placement.h"
#include "runtime/Error.h"
#include "runtime/tables/Interval.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

using llvm::StringRef;

namespace sphere::files {
namespace {

/// So that a rank reads little more than its own rings.
constexpr int64_t kBandValues = 1 << 16;
constexpr double kMostValues = 0x1p44;

/// Reads bands of rows as they are asked for. A row is the last axis of the array.
class VariableReader {
public:
  VariableReader(StringRef bytes, const std::string &name,
                 const std::optional<tables::Grid> &stated)
      : file(bytes), variables(file.listVariables()),
        field(findField(variables, name, file.isWrittenBySphere() || stated)) {
    if (field.countValues() > kMostValues)
      throw Error("'" + field.path + "' is past the limit of 2^44 elements");
    placement = findPlacement(stated);
    for (size_t axis = 0; axis < field.dimensions.size(); ++axis)
      if (!llvm::is_contained(placement.axes, axis))
        order.push_back(axis);
    llvm::append_range(order, placement.axes);
    for (size_t axis : order)
      shape.push_back(int64_t(field.dimensions[axis].length));
    if (!placement.columns.empty())
      shape.back() = std::ssize(placement.columns);
    field.keepChunks();
  }

  /// All but the values.
  [[nodiscard]] StoredArray describe() const {
    StoredArray array{shape};
    array.labels =
        readLabels(variables, field, llvm::ArrayRef(order).drop_back(placement.axes.size()));
    array.labels.axes.resize(shape.size());
    if (!placement.axes.empty())
      array.labels.setGrid(placement.grid);
    array.isComplex = endsInParts();
    if (array.isComplex) {
      array.shape.pop_back();
      array.labels.axes.pop_back();
    }
    return array;
  }

  double get(int64_t position) {
    int64_t row = position / countColumns();
    if (!band.contains(row))
      load(row);
    int64_t ring = placement.isFromSouth ? band.end - 1 - row : row - band.begin;
    int64_t column = findColumn(position);
    bool hasRowsLast = order.size() >= 2 && order.end()[-2] > order.back();
    return values[hasRowsLast ? column * band.size() + ring
                              : ring * std::ssize(values) / band.size() + column];
  }

  [[nodiscard]] std::string explainGap(int64_t position) const {
    std::vector<size_t> place = findRow(position / countColumns());
    if (!order.empty())
      place[order.back()] = findColumn(position);
    return field.explainGap(place);
  }

private:
  [[nodiscard]] bool endsInParts() const {
    return file.isWrittenBySphere() && !field.dimensions.empty() &&
           field.dimensions.back().length == 2 &&
           field.dimensions.back().name.starts_with("complex");
  }

  /// It has no axes if the variable is read as it is stored.
  [[nodiscard]] Placement findPlacement(const std::optional<tables::Grid> &stated) const {
    std::vector<const Variable *> others;
    others.reserve(variables.size());
    for (const NetCdfVariable &variable : variables)
      others.push_back(&variable);
    bool mayBeNoField = !stated && (file.isWrittenBySphere() ||
                                    (field.dimensions.size() < 2 && !hasPoints(variables, field)));
    if (!mayBeNoField)
      return Placement::find(field, others, stated);
    try {
      Placement found = Placement::find(field, others, stated);
      size_t rank = field.dimensions.size();
      if (llvm::equal(found.axes, llvm::seq(rank - found.axes.size(), rank)))
        return found;
      return {};
    } catch (const Error &) {
      return {};
    }
  }

  [[nodiscard]] int64_t countColumns() const { return shape.empty() ? 1 : shape.back(); }

  [[nodiscard]] int64_t findColumn(int64_t position) const {
    int64_t column = position % countColumns();
    return placement.columns.empty() ? column : placement.columns[column];
  }

  /// Where a row starts in the variable.
  [[nodiscard]] std::vector<size_t> findRow(int64_t row) const {
    std::vector<size_t> start(order.size());
    for (int64_t axis = std::ssize(order) - 2; axis >= 0; row /= shape[axis--]) {
      bool isFlipped = placement.isFromSouth && axis + 2 == std::ssize(order);
      start[order[axis]] = isFlipped ? shape[axis] - 1 - row % shape[axis] : row % shape[axis];
    }
    return start;
  }

  void load(int64_t row) {
    std::vector<size_t> counts(order.size(), 1);
    int64_t height = 1;
    if (order.size() >= 2) {
      height = std::clamp<int64_t>(kBandValues / countColumns(), 1,
                                   shape.end()[-2] - row % shape.end()[-2]);
      counts[order.end()[-2]] = height;
    }
    if (!order.empty())
      counts[order.back()] = field.dimensions[order.back()].length;
    values = field.read(findRow(placement.isFromSouth ? row + height - 1 : row), counts);
    band = {row, row + height};
  }

  NetCdfFile file;
  std::vector<NetCdfVariable> variables;
  const NetCdfVariable &field;
  Placement placement;
  /// The variable's axis for each of the array's, and the array's extents.
  std::vector<size_t> order;
  std::vector<int64_t> shape;
  /// The rows that `values` holds, counted over all leading axes.
  Interval band{};
  std::vector<double> values;
};

} // namespace

bool isNetCdf(StringRef bytes) { return bytes.starts_with("CDF") || bytes.starts_with("\x89HDF"); }

StoredArray parseNetCdf(StringRef bytes, const std::string &variable,
                        const std::optional<tables::Grid> &stated) {
  auto reader = std::make_shared<VariableReader>(bytes, variable, stated);
  StoredArray array = reader->describe();
  array.at = [reader](int64_t position) { return reader->get(position); };
  array.explainGap = [reader](int64_t position) { return reader->explainGap(position); };
  return array;
}

} // namespace sphere::files
