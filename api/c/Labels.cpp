// Internal: what `sphere.xarray` asks of grids and programs. No header declares this.

#include "api/c/Boundary.h"
#include "api/c/Json.h"
#include "api/c/Program.h"
#include "io/Placement.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace sphere;
namespace json = llvm::json;

namespace {

/// Its values come from the host, which may have to load them, only if they are needed.
class HostVariable final : public files::Variable {
public:
  using Fetch = int (*)(const char *name, void *values);

  HostVariable(const json::Value &value, std::vector<std::string> &knownDimensions, Fetch fetch)
      : fetch(fetch) {
    std::vector<std::string> names;
    std::vector<uint64_t> lengths;
    c::readObject(value, "a variable", [&](json::ObjectMapper &fields) {
      return fields.map("name", name) && fields.map("dimensions", names) &&
             fields.map("shape", lengths) && fields.map("attributes", attributes) &&
             fields.map("numbers", isNumeric);
    });
    path = name;
    for (auto [dimension, length] : llvm::zip(names, lengths)) {
      if (!llvm::is_contained(knownDimensions, dimension))
        knownDimensions.push_back(dimension);
      dimensions.push_back({int(llvm::find(knownDimensions, dimension) - knownDimensions.begin()),
                            dimension, length});
    }
  }

  [[nodiscard]] std::string getText(const char *attribute) const override {
    auto found = attributes.find(attribute);
    return found == attributes.end() ? "" : found->second;
  }
  [[nodiscard]] bool holdsNumbers() const override { return isNumeric; }
  [[nodiscard]] std::vector<double> readAll() const override {
    std::vector<double> values(static_cast<size_t>(countValues()));
    if (fetch(name.c_str(), values.data()) == 0)
      throw Error("cannot load the coordinate '" + name + "'");
    return values;
  }

private:
  Fetch fetch;
  std::map<std::string, std::string> attributes;
  bool isNumeric = false;
};

json::Value describeOrigins(std::span<const AxisTrace::Origin> origins) {
  json::Array described;
  for (const AxisTrace::Origin &origin : origins) {
    json::Array runs;
    for (const AxisTrace::Run &run : origin.runs)
      runs.push_back(json::Array{run.source, run.start, run.step, run.count});
    if (!origin.isPart)
      described.push_back(std::move(runs));
  }
  return described;
}

} // namespace

extern "C" {

/// `request` lists `variables`, of which the field is the first, and may state a `grid`. `fetch`
/// fills in the values of a variable as doubles, and returns 0 if it fails.
SPHERE_API sphere_error *sphere_internal_find_grid(const char *request,
                                                   int (*fetch)(const char *, void *),
                                                   void (*receive)(const char *)) {
  return c::guard([&] {
    json::Value parsed = c::parseJson(request);
    std::optional<tables::Grid> stated;
    c::readObject(parsed, "the request",
                  [&](json::ObjectMapper &fields) { return fields.map("grid", stated); });
    std::vector<std::string> dimensions;
    std::vector<HostVariable> variables;
    for (const json::Value &variable : *parsed.getAsObject()->getArray("variables"))
      variables.emplace_back(variable, dimensions, fetch);
    auto all = llvm::map_to_vector(variables, [](const files::Variable &each) { return &each; });
    files::Placement found = files::Placement::find(variables.front(), all, stated);
    c::sendJson(json::Object{{"grid", found.grid},
                             {"axes", found.axes},
                             {"from_south", found.isFromSouth},
                             {"columns", found.columns}},
                receive);
  });
}

/// Gives the program's `AxisTrace`. An origin is a list of runs.
SPHERE_API sphere_error *sphere_internal_trace_axes(const sphere_program *program,
                                                    void (*receive)(const char *)) {
  return c::guard([&] {
    const AxisTrace &trace = c::require(program, "program").program->getAxes();
    constexpr std::array kRoles = {"", "rings", "columns", "points", "degree", "order"};
    json::Array sources;
    for (const AxisTrace::Source &source : trace.sources)
      sources.push_back(json::Object{{"input", source.input},
                                     {"axis", source.axis},
                                     {"extent", source.extent},
                                     {"role", kRoles[size_t(source.role)]},
                                     {"grids", source.grids}});
    json::Object results;
    for (const auto &[name, result] : trace.results) {
      json::Array axes;
      for (const std::vector<AxisTrace::Origin> &origins : result.axes)
        axes.push_back(describeOrigins(origins));
      results[name] = json::Object{{"axes", std::move(axes)}, {"inputs", result.inputs}};
    }
    json::Array families;
    for (const std::vector<AxisTrace::Origin> &family : trace.families)
      families.push_back(describeOrigins(family));
    c::sendJson(json::Object{{"sources", std::move(sources)},
                             {"results", std::move(results)},
                             {"families", std::move(families)},
                             {"shows_longitudes", trace.showsLongitudes}},
                receive);
  });
}

} // extern "C"
