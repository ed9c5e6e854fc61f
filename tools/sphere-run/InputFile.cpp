#include "tools/sphere-run/InputFile.h"

#include "dialect/Dialect.h"
#include "runtime/Error.h"
#include "tools/sphere-run/Gtx.h"
#include "tools/sphere-run/NetCdf.h"
#include "tools/sphere-run/Npy.h"
#include "tools/sphere-run/ShardRows.h"

#include <filesystem>
#include <numbers>

namespace sphere::run {
namespace {

StoredArray parse(llvm::StringRef path, llvm::StringRef variable, llvm::StringRef bytes) {
  if (isNetCdf(bytes))
    return parseNetCdf(bytes, variable.str());
  if (!variable.empty())
    throw Error("only a NetCDF file has variables");
  if (bytes.starts_with(kNpyMagic))
    return parseNpy(bytes);
  if (path.ends_with_insensitive(".gtx"))
    return parseGtx(bytes);
  throw Error("it is not a .npy, .gtx or NetCDF file");
}

uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

template <typename At> void fill(const runtime::TensorInfo &tensor, void *data, const At &at) {
  if (tensor.shard.term != 0)
    return;
  tensor.visit(data, [&](auto elements) {
    forEachRow(tensor, {0, std::ssize(elements)}, [&](Interval local, int64_t global) {
      for (int64_t i = local.begin; i < local.end; ++i)
        elements[i] = at(global++);
    });
  });
}

llvm::ArrayRef<int64_t> dropLeadingOnes(llvm::ArrayRef<int64_t> shape) {
  return shape.drop_while([](int64_t extent) { return extent == 1; });
}

} // namespace

std::unique_ptr<llvm::MemoryBuffer> readFile(const std::string &path) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path, /*IsText=*/false,
                                                 /*RequiresNullTerminator=*/false);
  if (!file)
    throw Error("cannot read '" + path + "': " + file.getError().message());
  return std::move(*file);
}

void readInput(const std::string &path, const runtime::TensorInfo &tensor, void *data) {
  auto [name, variable] = llvm::StringRef(path).rsplit(':');
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored) || variable.empty())
    std::tie(name, variable) = std::pair<llvm::StringRef, llvm::StringRef>(path, "");
  std::unique_ptr<llvm::MemoryBuffer> file = readFile(name.str());
  try {
    StoredArray array = parse(name, variable, file->getBuffer());
    std::vector<int64_t> expected = getGlobal(tensor).getHostShape();
    if (array.isComplex != tensor.isComplex)
      throw Error(array.isComplex ? "it is complex, but the graph expects real numbers"
                                  : "it is real, but the graph expects complex numbers");
    if (dropLeadingOnes(array.shape) != dropLeadingOnes(expected))
      throw Error("its shape is " + formatShape(array.shape) + ", but the graph expects " +
                  formatShape(expected));
    fill(tensor, data, array.at);
  } catch (const Error &error) {
    throw Error("cannot use '" + path + "' for input '" + tensor.name + "': " + error.what());
  }
}

void fillNormal(const runtime::TensorInfo &tensor, void *data, uint64_t seed, uint64_t argument) {
  constexpr uint64_t kStep = 0x9E3779B97F4A7C15;
  uint64_t stream = scramble(scramble(seed + kStep) + argument);
  fill(tensor, data, [&](uint64_t position) {
    uint64_t bits = scramble(stream + position * kStep);
    double radius = std::sqrt(-2 * std::log((double(bits >> 32) + 0.5) * 0x1p-32));
    return radius * std::cos(2 * std::numbers::pi * double(uint32_t(bits)) * 0x1p-32);
  });
}

} // namespace sphere::run
