#include "dialect/analysis/Graph.h"
#include "dialect/sharding/Mesh.h"
#include "passes/Passes.h"
#include "passes/PrimitiveBuilder.h"
#include "passes/gradients/Taps.h"
#include "runtime/Spelling.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace sphere {
#define GEN_PASS_DEF_DERIVE
#include "passes/Passes.h.inc"

namespace {

/// An argument or a result of the function as it was.
struct Port {
  Value value;
  std::string name;
  ShardingAttr sharding;
};

class Derivation {
public:
  explicit Derivation(func::FuncOp function)
      : function(function), terminator(function.getBody().front().getTerminator()),
        builder(terminator) {
    function.getAllArgAttrs(argumentAttributes);
    function.getAllResultAttrs(resultAttributes);
    runtime::Signature signature = getSignature(function);
    for (auto [i, value, info] : llvm::enumerate(function.getArguments(), signature.inputs)) {
      arguments.push_back(
          {value, info.name, function.getArgAttrOfType<ShardingAttr>(i, kShardingAttr)});
      argumentNames.insert(info.name);
    }
    for (auto [i, value, info] : llvm::enumerate(terminator->getOperands(), signature.outputs)) {
      results.push_back(
          {value, info.name, function.getResultAttrOfType<ShardingAttr>(i, kShardingAttr)});
      resultNames.insert(info.name);
    }
  }

  /// Keeps the arguments `names`, in that order; all if there are none.
  LogicalResult select(ArrayRef<std::string> names) {
    SmallVector<Port> chosen;
    for (const std::string &name : names) {
      const Port *found = std::ranges::find(arguments, name, &Port::name);
      auto known = llvm::map_range(arguments, [](const Port &port) { return port.name; });
      if (found == arguments.end())
        return function.emitError()
               << "cannot differentiate by '" << name
               << "'; the arguments are: " << llvm::join(known, ", ") << suggest(name, known);
      if (llvm::count(names, name) > 1)
        return function.emitError() << "'" << name << "' is listed twice to differentiate by";
      chosen.push_back(*found);
    }
    if (!names.empty())
      arguments = chosen;
    if (arguments.empty() || results.empty())
      return function.emitError("a function without arguments or results has no derivative");
    return success();
  }

  LogicalResult addGradientsOfLoss(bool partial) {
    Value loss = results.front().value;
    if (getRank(loss) != 0 || isComplex(loss))
      return terminator->emitError()
             << "value_and_gradient needs a real scalar as the first result, but got "
             << loss.getType() << "; vjp takes any";
    addGradients(loss, partial);
    return success();
  }

  void addPullBack(bool partial) {
    auto cotangents = llvm::map_to_vector(results, [&](const Port &result) {
      return addArgument("grad_" + result.name, result, withTerms(result.sharding, {}));
    });
    addGradients(pairUp(getValues(results), cotangents), partial);
  }

  /// The pull-back is linear in its cotangents, and its gradient by them is the push-forward.
  void addPushForward() {
    auto cotangents = llvm::map_to_vector(results, [&](const Port &result) -> Value {
      auto type = RankedTensorType::get(getStoredShape(result.value), getRealType(result.value));
      Value zeros = arith::ConstantOp::create(builder, builder.getZeroAttr(type));
      return isComplex(result.value) ? builder.asComplex(zeros) : zeros;
    });
    Value pulled = pairUp(getValues(results), cotangents);
    SmallVector<Value> gradients;
    SmallVector<Value> tangents;
    for (const Port &argument : arguments) {
      gradients.push_back(GradientOp::create(builder, pulled, argument.value));
      tangents.push_back(addArgument("tangent_" + argument.name, argument, argument.sharding));
    }
    Value pushed = pairUp(gradients, tangents);
    for (auto [result, cotangent] : llvm::zip(results, cotangents))
      addResult("tangent_" + result.name, GradientOp::create(builder, pushed, cotangent),
                result.sharding);
    updateSignature();
  }

private:
  static SmallVector<Value> getValues(ArrayRef<Port> ports) {
    return llvm::map_to_vector(ports, [](const Port &port) { return port.value; });
  }

  Value viewAsWide(Value tensor) {
    if (!isNarrow(tensor))
      return viewAsReal(builder, tensor);
    return arith::ExtFOp::create(
        builder, RankedTensorType::get(getShape(tensor), builder.getF32Type()), tensor);
  }

  /// The sum of the inner products, in the widest of their precisions.
  Value pairUp(ArrayRef<Value> left, ArrayRef<Value> right) {
    bool isWide = llvm::any_of(left, [](Value value) { return getRealType(value).isF64(); });
    auto type = RankedTensorType::get({}, isWide ? builder.getF64Type() : builder.getF32Type());
    Value sum;
    for (auto [a, b] : llvm::zip(left, right)) {
      Value real = viewAsWide(a);
      Value products = arith::MulFOp::create(builder, real, viewAsWide(b));
      Value term = ReduceOp::create(builder, type.clone(getElementType(real)), products,
                                    Reduction::Sum, countUp(0, getRank(products)));
      if (term.getType() != type)
        term = arith::ExtFOp::create(builder, type, term);
      sum = sum ? arith::AddFOp::create(builder, sum, term) : term;
    }
    return sum;
  }

  void addGradients(Value loss, bool partial) {
    Mesh mesh = Mesh::of(function);
    for (const Port &argument : arguments) {
      ShardingAttr sharding = argument.sharding;
      if (!sharding && mesh.getOp())
        sharding = ShardingAttr::get(
            builder.getContext(), FlatSymbolRefAttr::get(mesh.getOp()),
            SmallVector<SplitAttr>(getRank(argument.value),
                                   SplitAttr::get(builder.getContext(), {}, {}, {})),
            {}, Reduction::Sum);
      SmallVector<StringAttr> idle;
      if (sharding && partial)
        idle = llvm::filter_to_vector(mesh.getOp().getAxes().getNames(), [&](StringAttr axis) {
          return !llvm::is_contained(sharding.getPartial(), axis) &&
                 llvm::none_of(sharding.getSplits(), [&](SplitAttr split) {
                   return llvm::is_contained(split.getAxes(), axis);
                 });
        });
      addResult("grad_" + argument.name, GradientOp::create(builder, loss, argument.value),
                withTerms(sharding, idle));
    }
    updateSignature();
  }

  static ShardingAttr withTerms(ShardingAttr sharding, ArrayRef<StringAttr> axes) {
    return sharding ? ShardingAttr::get(sharding.getContext(), sharding.getMesh(),
                                        sharding.getSplits(), axes, Reduction::Sum)
                    : nullptr;
  }

  DictionaryAttr describe(const std::string &wanted, llvm::StringSet<> &taken,
                          ShardingAttr sharding) {
    std::string name = wanted;
    for (int number = 2; !taken.insert(name).second; ++number)
      name = wanted + "_" + std::to_string(number);
    NamedAttrList attributes;
    attributes.set(kNameAttr, builder.getStringAttr(name));
    if (sharding)
      attributes.set(kShardingAttr, sharding);
    return attributes.getDictionary(builder.getContext());
  }

  Value addArgument(const std::string &name, const Port &like, ShardingAttr sharding) {
    argumentAttributes.push_back(describe(name, argumentNames, sharding));
    return function.front().addArgument(like.value.getType(), like.value.getLoc());
  }

  void addResult(const std::string &name, Value value, ShardingAttr sharding) {
    resultAttributes.push_back(describe(name, resultNames, sharding));
    terminator->insertOperands(terminator->getNumOperands(), value);
  }

  /// Once, since the context keeps every type and list of attributes that a function has had.
  void updateSignature() {
    function.setType(builder.getFunctionType(function.front().getArgumentTypes(),
                                             terminator->getOperandTypes()));
    function.setAllArgAttrs(argumentAttributes);
    function.setAllResultAttrs(resultAttributes);
  }

  func::FuncOp function;
  Operation *terminator;
  PrimitiveBuilder builder;
  SmallVector<Port> arguments, results;
  llvm::StringSet<> argumentNames, resultNames;
  SmallVector<DictionaryAttr> argumentAttributes, resultAttributes;
};

struct DerivePass final : impl::DeriveBase<DerivePass> {
  using DeriveBase::DeriveBase;

  void runOnOperation() override {
    if (failed(verifyGraph(getOperation())) || failed(derive(getOperation())))
      signalPassFailure();
  }

  LogicalResult derive(func::FuncOp function) {
    if (function->hasAttr(kForwardAttr) || function->hasAttr(kBackwardAttr))
      return function.emitError("forward and backward must be the last derivation");
    Derivation derivation(function);
    if (failed(derivation.select(llvm::map_to_vector(
            wrt, [&](StringRef name) { return resolveArgumentName(function, name); }))))
      return failure();
    if (kind == "value_and_gradient")
      return derivation.addGradientsOfLoss(partial);
    if (kind == "jvp") {
      derivation.addPushForward();
      return success();
    }
    if (kind == "forward" || kind == "backward")
      function->setAttr(kind == "forward" ? kForwardAttr : kBackwardAttr,
                        Builder(function).getI64IntegerAttr(function.getNumResults()));
    else if (kind != "vjp")
      return function.emitError() << "cannot derive '" << kind.getValue()
                                  << "'; expected value_and_gradient, vjp, jvp, forward or backward"
                                  << suggest(kind.getValue(),
                                             std::array{"value_and_gradient", "vjp", "jvp",
                                                        "forward", "backward"});
    derivation.addPullBack(partial);
    return success();
  }
};

} // namespace
} // namespace sphere
