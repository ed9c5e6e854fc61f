#include "passes/kfac/Layers.h"

#include "dialect/analysis/Graph.h"
#include "dialect/model/Arithmetic.h"
#include "dialect/model/Triangles.h"
#include "passes/kfac/Owners.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace sphere::kfac {
namespace {

std::optional<double> findConstant(Value value) {
  if (auto spread = value.getDefiningOp<BroadcastOp>())
    return findConstant(spread.getInput());
  APFloat number(0.0);
  if (!matchPattern(value, m_ConstantFloat(&number)))
    return std::nullopt;
  return number.convertToDouble();
}

/// If the user of `use` only gives it another shape or multiplies it by a number, returns that
/// number.
std::optional<double> findPassingScale(OpOperand &use) {
  Operation *op = use.getOwner();
  if (isa<ReshapeOp, AsRealOp, AsComplexOp>(op))
    return 1;
  if (!isa<arith::MulFOp, arith::DivFOp, MulOp, DivOp>(op) ||
      op->getResult(0).getType() != use.get().getType())
    return std::nullopt;
  SmallVector<ArithmeticTerm> terms = listTerms(op);
  bool isFirst = terms[0].operand == use.get();
  const ArithmeticTerm &other = terms[isFirst ? 1 : 0];
  if (other.isComplex())
    return std::nullopt;
  std::optional<double> number = other.operand ? findConstant(other.operand) : other.number[0];
  if (isa<arith::MulFOp, MulOp>(op))
    return number;
  return number && isFirst ? std::optional(1 / *number) : std::nullopt;
}

/// Says why a weight whose use is no layer keeps its plain gradient.
std::string explainOtherUse(OpOperand &use) {
  Operation *op = use.getOwner();
  if (isa<LoopOp>(op))
    return "it is used in a loop, and K-FAC has factors only for a layer that runs once";
  if (isa<SpectralConvOp>(op) && use.getOperandNumber() == 2)
    return "K-FAC has no factors for the bias of a spectral_conv";
  if (isa<LinearOp, ConvOp, DiscoOp>(op) && use.getOperandNumber() == 2)
    return isa<BlockArgument>(use.get()) ? "it is the bias of a layer that is not preconditioned"
                                         : "it is reshaped or scaled before it serves as a bias";
  if (isa<S2RftOp, So3RftOp>(op))
    return "its spectrum is not used just once, in a convolution of real signals";
  return "it is an operand of " + op->getName().getStringRef().str() +
         ", not the weight of a layer that K-FAC has factors for";
}

class LayerSearch {
public:
  LayerSearch(func::FuncOp function, const Options &options, GradientOp last)
      : function(function), options(options), signature(getSignature(function)) {
    for (GradientOp op : llvm::to_vector(function.getOps<GradientOp>())) {
      if (!isa<BlockArgument>(op.getInput()) || op.getOutput() != last.getOutput() ||
          op.getSeed() != last.getSeed())
        continue;
      if (auto [entry, isNew] = gradients.try_emplace(op.getInput(), op); !isNew) {
        op.replaceAllUsesWith(entry->second.getResult());
        op.erase();
      }
    }
    GradientOp any = gradients.front().second;
    DenseSet<Value> needed = {any.getOutput()};
    for (Operation &op : llvm::reverse(function.getBody().front().without_terminator()))
      if (llvm::any_of(op.getResults(), [&](Value result) { return needed.contains(result); }) &&
          leadToLoss.insert(&op).second)
        needed.insert_range(op.getOperands());
  }

  FailureOr<Model> run() {
    for (Operation &op : function.getBody().front())
      if (isa<LinearOp, ConvOp, DiscoOp>(op) && leadToLoss.contains(&op) &&
          failed(checkPrecision(&op)))
        return failure();
    Model model;
    for (auto [weight, gradient] : gradients) {
      Layer layer{.name = getName(weight), .ofWeight = gradient};
      if (std::string obstacle = findLayer(weight, layer); obstacle.empty())
        model.layers.push_back(std::move(layer));
      else
        model.others.push_back({layer.name, gradient, obstacle});
    }
    llvm::sort(model.layers, [](const Layer &a, const Layer &b) {
      return a.form->op->isBeforeInBlock(b.form->op);
    });
    for (const Layer &layer : model.layers)
      std::erase_if(model.others,
                    [&](PlainWeight &other) { return other.gradient == layer.ofBias; });
    if (failed(checkDisabledLayers()) || failed(addPositionWeights(model)))
      return failure();
    return model;
  }

private:
  std::string getName(Value argument) {
    return signature.inputs[cast<BlockArgument>(argument).getArgNumber()].name;
  }

  SmallVector<OpOperand *> listUses(Value weight) {
    return llvm::filter_to_vector(llvm::make_pointer_range(weight.getUses()), [&](OpOperand *use) {
      return leadToLoss.contains(use->getOwner());
    });
  }

  OpOperand *findOnlyUse(Value value) {
    SmallVector<OpOperand *> uses = listUses(value);
    return uses.size() == 1 ? uses.front() : nullptr;
  }

  bool isDisabled(Value weight) {
    return llvm::is_contained(options.disabledLayers, getName(weight));
  }

  std::unique_ptr<LayerForm> matchLayer(OpOperand &use) {
    if (auto form = matchLocalLayer(use))
      return form;
    if (auto form = matchSpectralLayer(use, options.degreeBands))
      return form;
    return matchRotationLayer(use, [&](Value value) { return findOnlyUse(value); });
  }

  /// Follows `weight` to its layer, and fills in `layer`. Returns the obstacle, if there is one.
  std::string findLayer(Value weight, Layer &layer) {
    if (isDisabled(weight))
      return "it is in disable_layers";
    OpOperand *use = nullptr;
    for (Value value = weight;; value = use->getOwner()->getResult(0)) {
      if (size_t count = listUses(value).size(); count != 1)
        return count == 0 ? "the loss does not depend on it"
                          : "it is used " + std::to_string(count) + " times";
      use = findOnlyUse(value);
      std::optional<double> scale = findPassingScale(*use);
      if (!scale)
        break;
      layer.scale *= *scale;
    }
    if (Operation *user = use->getOwner();
        isNarrow(weight) || (isa<arith::TruncFOp>(user) && isNarrow(user->getResult(0))))
      return "it is used as a number of 16 bits";
    if (isWeightedLayer(use->getOwner()) && isComplex(use->getOwner()->getResult(0)))
      return "its layer computes on complex numbers";
    layer.form = matchLayer(*use);
    if (!layer.form)
      return explainOtherUse(*use);
    if (countElements(layer.form->input) == 0 || countElements(weight) == 0)
      return "its layer is empty";
    if (Value bias = layer.form->bias;
        bias && gradients.contains(bias) && findOnlyUse(bias) && !isDisabled(bias))
      layer.ofBias = gradients[bias];
    if (std::max(layer.countInputs(), layer.form->outputs) > kMaxFactorOrder)
      return "a factor would have more than " + std::to_string(kMaxFactorOrder) + " rows";
    layer.mayLackState = !layer.form->isInFirstRelease || use->get() != weight;
    return "";
  }

  /// A layer of 16 bits would otherwise be left to the plain optimiser, which nobody asked for.
  LogicalResult checkPrecision(Operation *layer) {
    Value weight = layer->getOperand(1);
    if (!isNarrow(weight))
      return success();
    if (auto rounded = weight.getDefiningOp<arith::TruncFOp>())
      weight = rounded.getIn();
    if (!gradients.contains(weight) || isDisabled(weight))
      return success();
    return layer->emitError() << "K-FAC needs f32 or f64, but the layer of '" << getName(weight)
                              << "' computes in " << getElementType(layer->getResult(0))
                              << "; give it f32, or list it in disable_layers";
  }

  LogicalResult checkDisabledLayers() {
    auto names = llvm::map_to_vector(gradients, [&](auto &entry) { return getName(entry.first); });
    for (const std::string &name : options.disabledLayers)
      if (!llvm::is_contained(names, name))
        return function.emitError() << "disable_layers names '" << name
                                    << "', but the weights are: " << llvm::join(names, ", ");
    return success();
  }

  LogicalResult addPositionWeights(Model &model) {
    for (const auto &[name, argument] : options.positionWeights) {
      auto layer = std::ranges::find(model.layers, name, &Layer::name);
      auto input = std::ranges::find(signature.inputs, argument, &runtime::TensorInfo::name);
      if (layer == model.layers.end())
        return function.emitError() << "position_weights names '" << name
                                    << "', which is not the weight of a preconditioned layer";
      if (!layer->form->takesPositionWeights())
        return layer->form->op->emitError()
               << "position_weights names '" << name
               << "', but only a linear, conv or DISCO layer takes them";
      if (input == signature.inputs.end() || input->isComplex)
        return function.emitError()
               << "position_weights names '" << argument << "', which is not a real argument";
      layer->positionWeights = function.getArgument(input - signature.inputs.begin());
    }
    return success();
  }

  func::FuncOp function;
  const Options &options;
  runtime::Signature signature;
  llvm::MapVector<Value, GradientOp> gradients;
  DenseSet<Operation *> leadToLoss;
};

} // namespace

FailureOr<Model> findLayers(func::FuncOp function, const Options &options) {
  GradientOp last;
  for (GradientOp op : function.getOps<GradientOp>())
    if (isa<BlockArgument>(op.getInput()))
      last = op;
  if (!last)
    return function.emitError("K-FAC needs a sphere.gradient by an argument, but there is none");
  FailureOr<Model> model = LayerSearch(function, options, last).run();
  if (failed(model) || failed(assignOwners(function, model->layers, options)))
    return failure();
  return model;
}

} // namespace sphere::kfac
