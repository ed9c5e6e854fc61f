#include "io/StoredArray.h"

#include "io/Globe.h"
#include "runtime/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>
#include <numeric>

namespace sphere::files {

void StoredArray::pick(size_t axis, const std::vector<int64_t> &indices) {
  int64_t inner = std::reduce(shape.begin() + int64_t(axis) + 1, shape.end(),
                              int64_t(isComplex ? 2 : 1), std::multiplies());
  auto locate = [inner, indices, extent = shape[axis]](int64_t position) {
    int64_t entry = position / inner;
    return (entry / std::ssize(indices) * extent + indices[entry % indices.size()]) * inner +
           position % inner;
  };
  at = [locate, whole = at](int64_t position) { return whole(locate(position)); };
  if (explainGap)
    explainGap = [locate, whole = explainGap](int64_t position) { return whole(locate(position)); };
  shape[axis] = std::ssize(indices);
  labels.axes[axis] = labels.axes[axis].pick(indices);
}

// The axes are matched from the last, as they are in a broadcast.
bool StoredArray::reshape(const std::vector<int64_t> &wanted) {
  Labels fitted = labels;
  fitted.axes.assign(wanted.size(), {});
  size_t own = shape.size();
  for (size_t other = wanted.size(); own > 0 || other > 0;) {
    if (own > 0 && other > 0 && shape[own - 1] == wanted[other - 1])
      fitted.axes[--other] = labels.axes[--own];
    else if (own > 0 && shape[own - 1] == 1)
      llvm::append_range(fitted.scalars, labels.axes[--own].toScalars());
    else if (other > 0 && wanted[other - 1] == 1)
      --other;
    else
      return false;
  }
  shape = wanted;
  labels = std::move(fitted);
  return true;
}

bool StoredArray::startAt(double longitude) {
  std::optional<tables::Grid> grid = labels.findGrid();
  if (!grid)
    return false;
  double steps = (longitude - grid->getFirstLongitude()) / 360 * double(grid->nlon);
  if (std::abs(steps - std::round(steps)) > kToleranceInSteps)
    return false;
  if (std::vector<int64_t> columns(grid->nlon);
      int64_t first = llvm::mod(std::llround(steps), grid->nlon)) {
    std::iota(columns.end() - first, columns.end(), 0);
    std::iota(columns.begin(), columns.end() - first, first);
    pick(shape.size() - 1, columns);
  }
  grid->firstLongitude = longitude;
  labels.setGrid(*grid);
  return true;
}

double Filler::operator()(int64_t position) {
  double value = array.at(position);
  if (!std::isnan(value) || (!fill && !array.explainGap))
    return value;
  if (fill) {
    ++filled;
    return *fill;
  }
  std::string where;
  if (std::optional<tables::Grid> grid = array.labels.findGrid()) {
    std::vector<double> latitudes = files::listLatitudes(*grid);
    std::vector<double> longitudes = files::listLongitudes(*grid);
    where = llvm::formatv(
        ", one at latitude {0:F2} and longitude {1:F2}",
        latitudes[position / (grid->isRectangular() ? grid->nlon : 1) % latitudes.size()],
        longitudes[position % longitudes.size()]);
  }
  std::string cause = array.explainGap(position);
  throw Error("it has missing values" + where + (cause.empty() ? "" : "; " + cause) +
              "; the option fill replaces them");
}

std::string Filler::describe(int64_t count) const {
  std::string text = llvm::formatv("the fill replaced {0} of {1} values ({2:P1})", filled, count,
                                   double(filled) / double(std::max<int64_t>(count, 1)));
  std::string cause = filled == count && count > 0 && array.explainGap ? array.explainGap(0) : "";
  return cause.empty() ? text : text + "; as for the first, " + cause;
}

} // namespace sphere::files
