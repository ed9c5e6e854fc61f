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
  tables::Grid grid{tables::GridKind(name - tables::kGridKindNames.begin()), nlat, nlon};
  if (!grid.isRectangular())
    throw Error("'" + kind.str() + "' is a ring grid, which sphere_grid_list() takes");
  if (std::string fault = tables::findFault(grid); !fault.empty())
    throw Error("error: " + fault);
  return grid;
}

static std::vector<double> list(const tables::Grid &grid, sphere_coordinate coordinate) {
  switch (coordinate) {
  case SPHERE_GRID_LATITUDES:
    return tables::listLatitudes(grid);
  case SPHERE_GRID_LONGITUDES:
    return tables::listLongitudes(grid);
  case SPHERE_GRID_WEIGHTS:
    return tables::listWeights(grid);
  case SPHERE_GRID_DEGREES:
    return tables::listWavenumbers(tables::Truncation(grid).degrees);
  case SPHERE_GRID_ORDERS:
    return tables::listWavenumbers(tables::Truncation(grid).orders);
  }
  throw Error("there is no coordinate with the number " + std::to_string(coordinate));
}

static void copyOut(const std::vector<double> &listed, double *values, size_t capacity,
                    size_t &count) {
  if (values && capacity < listed.size())
    throw Error("there are " + std::to_string(listed.size()) + " values, but room for only " +
                std::to_string(capacity));
  if (values)
    llvm::copy(listed, values);
  count = listed.size();
}

sphere_error *sphere_grid_coordinates(const char *kind, int64_t nlat, int64_t nlon,
                                      sphere_coordinate coordinate, double *values, size_t capacity,
                                      size_t *count) {
  return c::guard([&] {
    copyOut(list(readGrid(&c::require(kind, "kind"), nlat, nlon), coordinate), values, capacity,
            c::require(count, "count"));
  });
}

sphere_error *sphere_grid_list(const char *grid, sphere_coordinate coordinate, double *values,
                               size_t capacity, size_t *count) {
  return c::guard([&] {
    copyOut(list(parseGrid(&c::require(grid, "grid")), coordinate), values, capacity,
            c::require(count, "count"));
  });
}
