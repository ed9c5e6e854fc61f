#include "driver/Resources.h"

#include "dialect/ir/Dialect.h"

#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace sphere {
namespace {

LogicalResult inlineResource(arith::ConstantOp op, DenseResourceElementsAttr resource) {
  auto fail = [&] { return op.emitError("the dense_resource of this constant "); };
  ShapedType type = resource.getType();
  if (!type.hasStaticShape())
    return fail() << "needs a static shape, but has the type " << type;
  if (failed(verifySize(type.getShape(), [&] { return op.emitError(); })))
    return failure();
  auto complex = dyn_cast<ComplexType>(type.getElementType());
  Type real = complex ? complex.getElementType() : type.getElementType();
  if (!real.isF32() && !real.isF64() && (complex || !(isNarrow(real) || real.isInteger(1))))
    return fail() << "must hold f32 or f64, real or complex, or bf16, f16 or i1, but has the type "
                  << type;
  const AsmResourceBlob *blob = resource.getRawHandle().getBlob();
  if (!blob && resource.getRawHandle().getKey().starts_with("__elided__"))
    return fail() << "was elided when the graph was printed; print it again with its resources";
  if (!blob)
    return fail() << "has no data; the file must end in a section {-# dialect_resources: ... #-} "
                     "that has a blob of its name";
  ArrayRef<char> bytes = blob->getData();
  int64_t expected = type.getNumElements() * getElementBytes(real) * (complex ? 2 : 1);
  if (std::ssize(bytes) != expected)
    return fail() << "has " << bytes.size() << " bytes after the 4 of its alignment, but " << type
                  << " takes " << expected;
  // A blob has a byte for each truth value, where an ordinary constant has a bit.
  op.setValueAttr(real.isInteger(1)
                      ? DenseElementsAttr::get(type, ArrayRef<bool>(SmallVector<bool>(bytes)))
                      : DenseElementsAttr::getFromRawBuffer(type, bytes));
  return success();
}

} // namespace

LogicalResult inlineResources(Block &file) {
  SmallVector<DenseResourceElementsHandle> inlined;
  WalkResult walked = file.walk([&](arith::ConstantOp op) -> WalkResult {
    auto resource = dyn_cast_if_present<DenseResourceElementsAttr>(op.getValueAttr());
    if (!resource)
      return success();
    inlined.push_back(resource.getRawHandle());
    return inlineResource(op, resource);
  });
  // The context would otherwise hold all weights twice.
  for (DenseResourceElementsHandle handle : inlined)
    handle.getResource()->setBlob({});
  return failure(walked.wasInterrupted());
}

} // namespace sphere
