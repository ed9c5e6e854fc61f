#include "dialect/ir/Dialect.h"

#include "mlir/IR/DialectImplementation.h"

using namespace mlir;

namespace sphere {

/// `#sphere<schedule halo>` is the clause of a convolution, and `#sphere.schedule<...>` is a
/// kernel's. The dialect sends both here.
Attribute ScheduleAttr::parse(AsmParser &parser, Type type) {
  if (*parser.getCurrentLocation().getPointer() == '<')
    return KernelScheduleAttr::parse(parser, type);
  FailureOr<Schedule> value = FieldParser<Schedule>::parse(parser);
  return failed(value) ? Attribute() : get(parser.getContext(), *value);
}

void ScheduleAttr::print(AsmPrinter &printer) const { printer << ' ' << stringifyEnum(getValue()); }

LogicalResult CardAttr::verify(function_ref<InFlightDiagnostic()> emitError, int64_t arch,
                               int64_t multiprocessors, int64_t megahertz,
                               int64_t gigabytesPerSecond) {
  for (int64_t figure : {arch, multiprocessors, megahertz, gigabytesPerSecond})
    if (figure < 1 || figure > 1'000'000)
      return emitError() << "expects the figures of a card to be from 1 to 1000000";
  return success();
}

LogicalResult TargetAttr::verify(function_ref<InFlightDiagnostic()> emitError, BackEnd backEnd,
                                 int64_t vectorBytes, int64_t vectorRegisters, bool slowFarCache,
                                 MatrixUnit matrixUnit, int64_t arch, Rounding, bool wideIndices,
                                 CardAttr card) {
  if (backEnd == BackEnd::Cuda) {
    if (vectorBytes != 0 || vectorRegisters != 0 || slowFarCache ||
        matrixUnit != MatrixUnit::None || !llvm::isUInt<16>(arch))
      return emitError()
             << "the target cuda has only an arch such as 90, a precision, wide_indices and a card";
    return success();
  }
  if (!llvm::is_contained({16, 32, 64}, vectorBytes) || vectorRegisters < 16 ||
      vectorRegisters > 32)
    return emitError() << "the target cpu needs vector_bytes of 16, 32 or 64, and vector_registers "
                          "from 16 to 32";
  if (matrixUnit != MatrixUnit::None && (vectorBytes != 64 || vectorRegisters != 32))
    return emitError() << "a matrix_unit needs vector_bytes of 64 and 32 vector_registers";
  if (arch != 0 || wideIndices || card)
    return emitError() << "the target cpu has no arch, wide_indices or card";
  return success();
}

LogicalResult KernelScheduleAttr::verify(function_ref<InFlightDiagnostic()> emitError, Routine,
                                         DenseI64ArrayAttr tile, int64_t lanes, int64_t threads,
                                         DenseI64ArrayAttr, DenseI64ArrayAttr unreadOrders) {
  if (tile && llvm::any_of(tile.asArrayRef(), [](int64_t size) { return size < 1; }))
    return emitError() << "expects positive tile sizes";
  for (int64_t count : {lanes, threads})
    if (count != 0 && (count > 1024 || !llvm::isPowerOf2_64(count)))
      return emitError() << "expects lanes and threads to be powers of two up to 1024";
  if (unreadOrders && unreadOrders.size() != 2)
    return emitError() << "expects unread_orders to hold the axis of degrees and the first order";
  return success();
}

} // namespace sphere
