#include "io/StoredArray.h"

#include "io/Globe.h"
#include "io/Gtx.h"
#include "io/NetCdf.h"
#include "io/Npy.h"
#include "runtime/Error.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"

#include <cmath>

namespace sphere::files {
namespace {

StoredArray parseAnyFormat(llvm::StringRef path, const std::string &variable,
                           llvm::StringRef bytes) {
  if (isNetCdf(bytes))
    return parseNetCdf(bytes, variable);
  if (bytes.empty())
    throw Error("it is empty");
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\x1F\x8B"))
    throw Error("it is an archive, such as .npz, .zip or .gz; unpack it first");
  if (bytes.starts_with("GRIB"))
    throw Error("it is a GRIB file; convert it to NetCDF");
  if (path.ends_with_insensitive(".safetensors"))
    throw Error("it is a safetensors file, which sphere-run reads with --weights");
  if (!variable.empty())
    throw Error("only a NetCDF file has variables");
  if (bytes.starts_with(kNpyMagic))
    return parseNpy(bytes);
  if (path.ends_with_insensitive(".gtx"))
    return parseGtx(bytes);
  throw Error("it is not a .npy, .gtx or NetCDF file");
}

[[noreturn]] void refuseMissingValue(const Coordinates &where, int64_t position) {
  const tables::Grid &grid = where.grid;
  throw Error(llvm::formatv("it has missing values, one at latitude {0:F2} and longitude {1:F2}; "
                            "the option fill replaces them",
                            listLatitudes(grid)[position / grid.nlon % grid.nlat],
                            listLongitudes(where)[position % grid.nlon]));
}

} // namespace

StoredArray openArray(const std::string &path, const std::string &variable,
                      std::optional<double> fill) {
  auto opened = llvm::MemoryBuffer::getFileOrSTDIN(path, /*IsText=*/false,
                                                   /*RequiresNullTerminator=*/false);
  if (!opened)
    throw Error(opened.getError().message());
  // The reader refers to the bytes, so it is destroyed first.
  struct Source {
    std::unique_ptr<llvm::MemoryBuffer> file;
    StoredArray array;
  };
  auto source = std::make_shared<Source>();
  source->file = std::move(*opened);
  source->array = parseAnyFormat(path, variable, source->file->getBuffer());
  StoredArray array = source->array;
  array.at = [source, fill](int64_t position) {
    double value = source->array.at(position);
    if (std::isnan(value) && !fill && source->array.coordinates)
      refuseMissingValue(*source->array.coordinates, position);
    return std::isnan(value) ? fill.value_or(value) : value;
  };
  return array;
}

} // namespace sphere::files
