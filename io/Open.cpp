// Opens a file by what it holds, and names the formats that sphere leaves to other programs.

#include "io/Globe.h"
#include "io/Gtx.h"
#include "io/NetCdf.h"
#include "io/Npy.h"
#include "io/Selection.h"
#include "runtime/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MemoryBuffer.h"

#include <filesystem>

using llvm::StringRef;

namespace sphere::files {
namespace {

[[noreturn]] void pointToXarray(const std::string &what, const std::string &call) {
  throw Error("it is " + what + "; open it with " + call +
              ", and then use sphere.xarray or write it out with to_netcdf");
}

void refuseOtherFormats(StringRef path, StringRef bytes) {
  if (bytes.empty())
    throw Error("it is empty");
  // A bulletin may have a short header before its first message.
  if (bytes.take_front(256).contains("GRIB"))
    pointToXarray("a GRIB file", "xarray.open_dataset(path, engine=\"cfgrib\")");
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\x1F\x8B") || bytes.starts_with("BZh") ||
      bytes.substr(257).starts_with("ustar"))
    throw Error("it is an archive, such as .npz, .zip, .tar or .gz; unpack it first");
  if (path.ends_with_insensitive(".safetensors") ||
      (bytes.substr(4).starts_with(StringRef("\0\0\0\0{\"", 6)) &&
       bytes.take_front(1 << 16).contains("\"dtype\"")))
    throw Error("it is a safetensors file, which sphere-run reads with --weights");
  if (bytes.starts_with("\x0E\x03\x13\x01"))
    pointToXarray("an HDF4 file", "xarray.open_dataset(path, engine=\"rasterio\")");
  if (bytes.starts_with("II*") || bytes.starts_with(StringRef("MM\0*", 4)))
    pointToXarray("a TIFF file", "xarray.open_dataset(path, engine=\"rasterio\")");
  if (bytes.starts_with("SIMPLE  ="))
    throw Error(
        "it is a FITS file; read it with healpy.read_map, and save the map with numpy.save");
  if (bytes.starts_with("version https://git-lfs"))
    throw Error("it is a pointer of Git LFS, and not the file itself; run 'git lfs pull'");
  if (bytes.ltrim().starts_with_insensitive("<!doctype html") ||
      bytes.ltrim().starts_with_insensitive("<html"))
    throw Error("it is a web page, as a failed download leaves one; download the file again");
}

StoredArray parseAnyFormat(StringRef path, StringRef bytes, const ReadOptions &options) {
  if (isNetCdf(bytes))
    return parseNetCdf(bytes, options.variable, options.grid);
  bool isNpy = bytes.starts_with(kNpyMagic);
  bool isGtx = !isNpy && !bytes.empty() && path.ends_with_insensitive(".gtx");
  if (!isNpy && !isGtx)
    refuseOtherFormats(path, bytes);
  if (!options.variable.empty())
    throw Error("only a NetCDF file has variables");
  if (!isNpy && !isGtx)
    throw Error("it is not a .npy, .gtx or NetCDF file");
  StoredArray array = isNpy ? parseNpy(bytes) : parseGtx(bytes);
  array.labels.axes.resize(array.shape.size());
  if (const std::optional<tables::Grid> &grid = options.grid) {
    if (!llvm::ArrayRef(array.shape).take_back(grid->getRank()).equals(grid->getShape()))
      throw Error("it does not end in the extents of " + nameGrid(*grid));
    array.labels.setGrid(*grid);
  }
  return array;
}

void refuseOtherPlaces(const std::filesystem::path &path) {
  std::error_code ignored;
  for (const char *name : {".zgroup", ".zarray", ".zmetadata", "zarr.json"})
    if (std::filesystem::exists(path / name, ignored))
      pointToXarray("a Zarr store", "xarray.open_zarr(path)");
  if (StringRef(path.native()).contains("://"))
    pointToXarray("an address, and sphere reads only local files", "xarray.open_dataset(address)");
}

} // namespace

StoredArray openArray(const std::string &path, const ReadOptions &options) {
  auto opened = llvm::MemoryBuffer::getFileOrSTDIN(path, /*IsText=*/false,
                                                   /*RequiresNullTerminator=*/false);
  if (!opened) {
    refuseOtherPlaces(path);
    throw Error(opened.getError().message());
  }
  // The reader refers to the bytes, so it is destroyed first.
  struct Source {
    std::unique_ptr<llvm::MemoryBuffer> file;
    StoredArray array;
  };
  auto source = std::make_shared<Source>();
  source->file = std::move(*opened);
  source->array = parseAnyFormat(path, source->file->getBuffer(), options);
  StoredArray array = source->array;
  array.at = [source](int64_t position) { return source->array.at(position); };
  if (array.explainGap)
    array.explainGap = [source](int64_t position) { return source->array.explainGap(position); };
  for (const Selection &selection : options.selections)
    select(array, selection);
  return array;
}

} // namespace sphere::files
