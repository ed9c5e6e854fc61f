// Internal: the tables and the functions that sphere.torch shows. No header declares these.

#include "api/c/Boundary.h"
#include "driver/Workbench.h"
#include "runtime/AvailableMemory.h"
#include "runtime/tables/DiscoValues.h"
#include "runtime/tables/Wigner.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cfloat>

using namespace sphere;

namespace {

using Values = std::vector<double>;

/// The colatitudes, then their weights, then the longitudes.
Values read(const tables::Grid &grid) {
  std::shared_ptr<const tables::Rings> rings = tables::getRings(grid);
  Values values = rings->colatitudes;
  llvm::append_range(values, rings->weights);
  llvm::append_range(values, tables::getLongitudes(grid.nlon));
  return values;
}

/// Whether each function is isotropic, and then the factor that normalises each.
Values read(const tables::Basis &basis) {
  Values values;
  for (tables::BasisFunction function : tables::listFunctions(basis))
    values.push_back(double(function.isotropic));
  tables::FilterBasis functions(basis, 1, true);
  llvm::append_range(values, functions.getScales());
  return values;
}

/// For each entry of the support: its function, its centre ring, its sample and its value.
Values read(const tables::DiscoFilter &filter) {
  tables::DiscoGeometry geometry(filter);
  tables::FilterBasis basis(filter.basis, filter.getRadius(), !filter.legacy);
  runtime::checkMemoryFits(80 * geometry.getPointCount() * basis.size(), "the filter's entries");
  Values table = tables::computeDiscoValues(geometry);
  std::vector<tables::BasisValue> atPoint(basis.size());
  Values values;
  for (const tables::DiscoGeometry::Run &run : geometry.getRuns()) {
    for (int64_t i = 0; i < run.count; ++i) {
      int64_t column = geometry.getColumn(run, i);
      tables::PolarPoint point = geometry.locate(run.centreRing, run.sampleRing, column);
      basis.evaluate(run.offset + i, point.distance, point.bearing, atPoint);
      for (int64_t k = 0; k < basis.size(); ++k)
        if (atPoint[k].inSupport)
          values.insert(values.end(), {double(k), double(run.centreRing),
                                       double(run.sampleRing * filter.samples.nlon + column),
                                       table[(run.offset + i) * basis.size() + k]});
    }
  }
  return values;
}

/// For each ring of queries and each ring of keys in its band: the two rings, and the begin and the
/// end of the keys that meet the query at longitude 0. Where the queries have more longitudes, the
/// two sides change places. Before those comes the number of rings on which some query meets no
/// key.
Values read(const tables::Pairing &pairing) {
  Values values = {double(tables::Neighbourhoods(pairing).listLoneRings().size())};
  tables::Neighbourhoods listed(
      pairing.reversesCap()
          ? tables::Pairing{pairing.partners, pairing.centres, pairing.cutoff, true}
          : pairing);
  for (auto [t, band] : llvm::enumerate(listed.getBands()))
    for (int64_t j = band.begin; j < band.end; ++j)
      if (Interval arc = listed.findArc(int64_t(t), j, {0, 1}); !arc.empty())
        values.insert(values.end(), {double(t), double(j), double(arc.begin), double(arc.end)});
  return values;
}

/// The distance and the bearing of each point at which a sampled basis would need its values.
Values locatePoints(const tables::DiscoFilter &filter) {
  tables::DiscoGeometry geometry(filter);
  runtime::checkMemoryFits(48 * geometry.getPointCount(), "the filter's points");
  Values values;
  for (const tables::DiscoGeometry::Run &run : geometry.getRuns()) {
    for (int64_t i = 0; i < run.count; ++i) {
      tables::PolarPoint point =
          geometry.locate(run.centreRing, run.sampleRing, geometry.getColumn(run, i));
      values.insert(values.end(), {point.distance, point.bearing});
    }
  }
  return values;
}

Values read(mlir::Attribute attribute) {
  if (auto list = llvm::dyn_cast<mlir::ArrayAttr>(attribute);
      list && list.size() == 1 && llvm::isa<FilterAttr>(list[0]))
    return locatePoints(llvm::cast<FilterAttr>(list[0]).getValue());
  return llvm::TypeSwitch<mlir::Attribute, Values>(attribute)
      .Case<GridAttr, BasisAttr, FilterAttr, PairsAttr>(
          [](auto typed) { return read(typed.getValue()); })
      .Default([](mlir::Attribute) -> Values { throw Error("the attribute has no table"); });
}

mlir::Attribute parse(Workbench &workbench, const char *text) {
  mlir::Attribute attribute = workbench.parseAttribute(&c::require(text, "text"));
  workbench.check(mlir::success(bool(attribute)));
  return attribute;
}

} // namespace

extern "C" SPHERE_API sphere_error *
sphere_internal_read_table(const char *text, void (*receive)(const double *, size_t)) {
  return c::guard([&] {
    Workbench workbench;
    Values values = read(parse(workbench, text));
    receive(values.data(), values.size());
  });
}

/// Writes `values`, as [function][point], for `count` pairs of a distance and a bearing. A NaN
/// marks a point outside a function's support, except that the caller checks the distance against
/// `radius`.
extern "C" SPHERE_API sphere_error *sphere_internal_evaluate_basis(const char *text, double radius,
                                                                   uint8_t rounding,
                                                                   const void *points,
                                                                   int64_t count, void *values) {
  return c::guard([&] {
    Workbench workbench;
    tables::FilterBasis basis(llvm::cast<BasisAttr>(parse(workbench, text)).getValue(), radius,
                              true);
    std::vector<tables::BasisValue> atPoint(basis.size());
    for (int64_t i = 0; i < count; ++i) {
      const double *point = static_cast<const double *>(points) + 2 * i;
      basis.evaluate(point[0], point[1], atPoint, tables::FilterBasis::Rounding(rounding));
      for (auto [k, each] : llvm::enumerate(atPoint))
        static_cast<double *>(values)[k * count + i] = each.inSupport ? each.value : NAN;
    }
  });
}

/// Writes d^l_mn to `values`, as [degree from `begin` to `end`][angle]. It leaves the degrees below
/// max(|m|, |n|) as they are.
extern "C" SPHERE_API sphere_error *sphere_internal_evaluate_wigner(int64_t m, int64_t n,
                                                                    int64_t begin, int64_t end,
                                                                    const void *angles,
                                                                    int64_t count, void *values) {
  return c::guard([&] {
    tables::WignerWalk walk(m, n, end);
    for (int64_t i = 0; i < count; ++i) {
      tables::WignerWalk::Angle angle(static_cast<const double *>(angles)[i]);
      walk.forEachDegree(angle, [&](int64_t l, long double value) {
        if (l >= begin)
          static_cast<double *>(values)[(l - begin) * count + i] =
              std::abs(value) < DBL_MIN ? 0 : double(value);
      });
    }
  });
}
