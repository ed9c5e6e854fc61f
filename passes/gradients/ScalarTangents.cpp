// At kinks and ties, the derivatives are those of PyTorch.

#include "passes/gradients/ScalarTangents.h"

#include "passes/Scalar.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;

namespace sphere {
namespace {

using Is = Scalar::Is;
using std::numbers::ln10, std::numbers::ln2;

/// The tangent of a value of 16 bits has 32. It is a partial product, which f16 might not hold.
Scalar convert(Scalar number, Type type) {
  return {number.builder, number.builder->convertScalar(number.value, widen(type))};
}

Scalar timesSign(Scalar t, Scalar x) {
  return x.compare(Is::OLT, 0).select(-t, t.where(x.compare(Is::UNE, 0)));
}

/// The change of y = op(x) if x changes by t; nothing if y is piecewise constant.
std::optional<Scalar> pushUnary(Operation *op, Scalar x, Scalar y, Scalar t) {
  using namespace math;
  auto belowOne = [&] { return (x.like(1) - x) * (x + 1); };
  auto bell = [&] { return (-(x * x)).apply<ExpOp>() * (2 * std::numbers::inv_sqrtpi); };
  return llvm::TypeSwitch<Operation *, std::optional<Scalar>>(op)
      .Case([&](arith::NegFOp) { return -t; })
      .Case<arith::ExtFOp, arith::TruncFOp>([&](auto) { return convert(t, y.value.getType()); })
      .Case([&](AbsFOp) { return timesSign(t, x); })
      .Case([&](SqrtOp) { return t / (y * 2); })
      .Case([&](RsqrtOp) { return t * (y * y * y * -0.5); })
      .Case([&](CbrtOp) { return t / (y * y * 3); })
      .Case([&](ExpOp) { return t * y; })
      .Case([&](Exp2Op) { return t * (y * ln2); })
      .Case([&](ExpM1Op) { return t * x.apply<ExpOp>(); })
      .Case([&](LogOp) { return t / x; })
      .Case([&](Log2Op) { return t / (x * ln2); })
      .Case([&](Log10Op) { return t / (x * ln10); })
      .Case([&](Log1pOp) { return t / (x + 1); })
      .Case([&](SinOp) { return t * x.apply<CosOp>(); })
      .Case([&](CosOp) { return -t * x.apply<SinOp>(); })
      .Case([&](TanOp) { return t * (y * y + 1); })
      .Case([&](AsinOp) { return t * belowOne().apply<RsqrtOp>(); })
      .Case([&](AcosOp) { return -t * belowOne().apply<RsqrtOp>(); })
      .Case([&](AtanOp) { return t / (x * x + 1); })
      .Case([&](SinhOp) { return t * x.apply<CoshOp>(); })
      .Case([&](CoshOp) { return t * x.apply<SinhOp>(); })
      .Case([&](TanhOp) { return t * (y.like(1) - y * y); })
      .Case([&](AsinhOp) { return t * (x * x + 1).apply<RsqrtOp>(); })
      .Case([&](AcoshOp) { return t * (-belowOne()).apply<RsqrtOp>(); })
      .Case([&](AtanhOp) { return t / belowOne(); })
      .Case([&](ErfOp) { return t * bell(); })
      .Case([&](ErfcOp) { return -t * bell(); })
      .Case<CeilOp, FloorOp, RoundOp, RoundEvenOp, TruncOp>([](auto) { return std::nullopt; })
      .DefaultUnreachable("every elementwise op has a derivative");
}

/// The same for the operand `index` of an op with several.
std::optional<Scalar> push(Operation *op, ArrayRef<Scalar> x, Scalar y, size_t index, Scalar t) {
  if (x.size() == 1)
    return pushUnary(op, x[0], y, t);
  using namespace arith;
  bool isFirst = index == 0;
  Scalar own = x[index];
  Scalar other = x[isFirst ? 1 : 0];
  auto shareTie = [&](Is wins) {
    return own.compare(Is::OEQ, other).select(t * 0.5, t.where(own.compare(wins, other)));
  };
  auto skipNan = [&](Is firstWins) {
    Scalar takesFirst = x[0].compare(firstWins, x[1]) | x[1].compare(Is::UNO, x[1]);
    return isFirst ? t.where(takesFirst) : takesFirst.select(t.like(0), t);
  };
  return llvm::TypeSwitch<Operation *, std::optional<Scalar>>(op)
      .Case([&](AddFOp) { return t; })
      .Case([&](SubFOp) { return isFirst ? t : -t; })
      .Case([&](MulFOp) { return t * other; })
      .Case([&](DivFOp) { return isFirst ? t / x[1] : -t * (y / x[1]); })
      .Case(
          [&](RemFOp) { return isFirst ? t : -t * ((x[0] - y) / x[1]).apply<math::RoundEvenOp>(); })
      .Case([&](MaximumFOp) { return shareTie(Is::UGT); })
      .Case([&](MinimumFOp) { return shareTie(Is::ULT); })
      .Case([&](MaxNumFOp) { return skipNan(Is::OGE); })
      .Case([&](MinNumFOp) { return skipNan(Is::OLE); })
      .Case([&](SelectOp) { return index == 1 ? t.where(x[0]) : x[0].select(t.like(0), t); })
      .Case([&](math::FmaOp) { return index == 2 ? t : t * other; })
      .Case([&](math::CopySignOp) {
        return isFirst ? std::optional(timesSign(timesSign(t, x[0]), y)) : std::nullopt;
      })
      .Case([&](math::ClampFOp) {
        return t.where(isFirst ? x[0].compare(Is::OGE, x[1]) & x[0].compare(Is::OLE, x[2])
                               : x[0].compare(index == 1 ? Is::OLT : Is::OGT, own));
      })
      .Case(
          [&](math::Atan2Op) { return (isFirst ? t : -t) * (other / (own * own + other * other)); })
      .Case([&](math::PowFOp) {
        if (isFirst)
          return (t * (x[1] * x[0].apply<math::PowFOp>(x[1] - 1))).where(x[1].compare(Is::UNE, 0));
        return (t * (y * x[0].apply<math::LogOp>()))
            .where(x[0].compare(Is::UNE, 0) | x[1].compare(Is::ULT, 0));
      })
      .DefaultUnreachable("every elementwise op has a derivative");
}

IRMapping cloneOps(PrimitiveBuilder &builder, Region &region, ValueRange arguments) {
  IRMapping mapping;
  mapping.map(region.getArguments(), arguments);
  for (Operation &op : region.front().without_terminator())
    builder.clone(op, mapping);
  return mapping;
}

} // namespace

Value inlineRegion(PrimitiveBuilder &builder, Region &region, ValueRange arguments) {
  return cloneOps(builder, region, arguments).lookup(region.front().back().getOperand(0));
}

Value differentiateRegion(PrimitiveBuilder &builder, Region &region, ValueRange arguments,
                          unsigned index, Value factor) {
  IRMapping primal = cloneOps(builder, region, arguments);
  auto getPrimal = [&](Value value) { return Scalar{&builder, primal.lookup(value)}; };
  Type type = region.getArgument(index).getType();
  DenseMap<Value, Scalar> tangents;
  tangents[region.getArgument(index)] = convert({&builder, factor}, type);
  for (Operation &op : region.front().without_terminator()) {
    Value result = op.getResult(0);
    for (auto [position, operand] : llvm::enumerate(op.getOperands())) {
      if (!result.getType().isFloat() || !tangents.contains(operand))
        continue;
      std::optional<Scalar> term = push(&op, llvm::map_to_vector(op.getOperands(), getPrimal),
                                        getPrimal(result), position, tangents[operand]);
      if (!term)
        continue;
      if (auto [sum, isNew] = tangents.try_emplace(result, *term); !isNew)
        sum->second = sum->second + *term;
    }
  }
  auto found = tangents.find(region.front().back().getOperand(0));
  return found == tangents.end() ? builder.scalar(widen(type), 0)
                                 : convert(found->second, type).value;
}

} // namespace sphere
