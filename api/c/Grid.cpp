#include "api/c/Boundary.h"
#include "driver/Workbench.h"
#include "runtime/Spelling.h"
#include "runtime/tables/Coordinates.h"

using namespace sphere;

static tables::Grid readGrid(llvm::StringRef kind, int64_t nlat, int64_t nlon) {
  const auto *name = llvm::find(tables::kGridKindNames, std::string_view(kind));
  if (name == tables::kGridKindNames.end())
    throw Error("there is no kind of grid called '" + kind.str() + "'" +
                suggest(kind, tables::kGridKindNames));
  Workbench workbench;
  mlir::MLIRContext *context = workbench.getContext();
  auto grid =
      GridAttr::getChecked([&] { return emitError(mlir::UnknownLoc::get(context)); }, context,
                           tables::GridKind(name - tables::kGridKindNames.begin()), nlat, nlon);
  workbench.check(mlir::success(bool(grid)));
  return grid.getValue();
}

static std::vector<double> list(const tables::Grid &grid, sphere_coordinate coordinate) {
  switch (coordinate) {
  case SPHERE_GRID_LATITUDES:
    return tables::listLatitudes(grid);
  case SPHERE_GRID_LONGITUDES:
    return tables::listLongitudes(grid);
  case SPHERE_GRID_WEIGHTS:
    return tables::getRings(grid)->weights;
  case SPHERE_GRID_DEGREES:
    return tables::listWavenumbers(tables::Truncation(grid).degrees);
  case SPHERE_GRID_ORDERS:
    return tables::listWavenumbers(tables::Truncation(grid).orders);
  }
  throw Error("there is no coordinate with the number " + std::to_string(coordinate));
}

sphere_error *sphere_grid_coordinates(const char *kind, int64_t nlat, int64_t nlon,
                                      sphere_coordinate coordinate, double *values, size_t capacity,
                                      size_t *count) {
  return c::guard([&] {
    size_t &result = c::require(count, "count");
    std::vector<double> listed = list(readGrid(&c::require(kind, "kind"), nlat, nlon), coordinate);
    if (values && capacity < listed.size())
      throw Error("there are " + std::to_string(listed.size()) + " values, but room for only " +
                  std::to_string(capacity));
    if (values)
      llvm::copy(listed, values);
    result = listed.size();
  });
}
