// Internal: grids and labels as the JSON that the Python package reads and writes.

#pragma once

#include "driver/Workbench.h"
#include "io/Labels.h"
#include "runtime/Error.h"

#include "llvm/Support/JSON.h"

namespace sphere::tables {

/// The arguments of `Grid` or of `RingGrid`.
inline llvm::json::Value toJSON(const Grid &grid) {
  std::string kind(kGridKindNames[size_t(grid.kind)]);
  if (grid.isRectangular())
    return llvm::json::Array{kind, grid.nlat, grid.nlon, grid.firstLongitude};
  return llvm::json::Array{kind, grid.lengths.empty() ? llvm::json::Value(grid.getResolution())
                                                      : grid.lengths};
}

/// From its text.
inline bool fromJSON(const llvm::json::Value &value, Grid &grid, llvm::json::Path path) {
  std::string text;
  if (!fromJSON(value, text, path))
    return false;
  grid = parseGrid(text);
  return true;
}

} // namespace sphere::tables

namespace sphere::files {

inline llvm::json::Value toJSON(const Coordinate &coordinate) {
  llvm::json::Object attributes;
  for (const auto &[name, text] : coordinate.attributes)
    attributes[name] = text;
  return llvm::json::Object{{"name", coordinate.name},
                            {"values", coordinate.values},
                            {"attributes", std::move(attributes)},
                            {"texts", coordinate.texts}};
}

inline bool fromJSON(const llvm::json::Value &value, Coordinate &coordinate,
                     llvm::json::Path path) {
  llvm::json::ObjectMapper fields(value, path);
  return fields && fields.map("name", coordinate.name) && fields.map("values", coordinate.values) &&
         fields.map("attributes", coordinate.attributes) && fields.map("texts", coordinate.texts);
}

} // namespace sphere::files

namespace sphere::c {

/// Passes the members of an object to `read`. `what` names the object in an Error.
template <typename Read>
void readObject(const llvm::json::Value &value, const std::string &what, Read read) {
  llvm::json::Path::Root root;
  if (llvm::json::ObjectMapper fields(value, root); !fields || !read(fields))
    throw Error(what + " has a part of the wrong type: " + llvm::toString(root.getError()));
}

inline llvm::json::Value parseJson(const char *text) {
  llvm::Expected<llvm::json::Value> value = llvm::json::parse(text);
  if (!value)
    throw Error("cannot describe the fields: " + llvm::toString(value.takeError()));
  return std::move(*value);
}

/// Hands `value` to a function of the host.
inline void sendJson(const llvm::json::Value &value, void (*receive)(const char *)) {
  std::string text;
  llvm::raw_string_ostream(text) << value;
  receive(text.c_str());
}

} // namespace sphere::c
