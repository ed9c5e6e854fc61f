#include "tools/sphere-run/InputFile.h"

#include "dialect/Dialect.h"
#include "runtime/Error.h"
#include "tools/sphere-run/Gtx.h"
#include "tools/sphere-run/Npy.h"

namespace sphere::run {
namespace {

StoredArray parse(llvm::StringRef path, llvm::StringRef bytes) {
  if (bytes.starts_with(kNpyMagic))
    return parseNpy(bytes);
  if (path.ends_with_insensitive(".gtx"))
    return parseGtx(bytes);
  throw Error("it is neither a .npy nor a .gtx file");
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
  std::unique_ptr<llvm::MemoryBuffer> file = readFile(path);
  try {
    StoredArray array = parse(path, file->getBuffer());
    if (dropLeadingOnes(array.shape) != dropLeadingOnes(tensor.shape))
      throw Error("its shape is " + formatShape(array.shape) + ", but the graph expects " +
                  formatShape(tensor.shape));
    tensor.visit(data, [&](auto elements) {
      for (int64_t i = 0; i < std::ssize(elements); ++i)
        elements[i] = array.at(i);
    });
  } catch (const Error &error) {
    throw Error("cannot use '" + path + "' for input '" + tensor.name + "': " + error.what());
  }
}

} // namespace sphere::run
