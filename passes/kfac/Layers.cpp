#include "passes/kfac/Layers.h"

#include "dialect/analysis/Graph.h"
#include "dialect/model/Triangles.h"
#include "dialect/sharding/Mesh.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace sphere::kfac {
namespace {

constexpr unsigned kWeightOperand = 1;
constexpr unsigned kBiasOperand = 2;

bool isLayer(Operation *op) { return isa<LinearOp, ConvOp, DiscoOp>(op); }

int64_t countGroups(Operation *op) {
  if (auto disco = dyn_cast<DiscoOp>(op))
    return disco.getGroupCount();
  auto conv = dyn_cast<ConvOp>(op);
  return conv ? int64_t(conv.getGroups()) : 1;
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
      if (needed.contains(op.getResult(0)) && leadToLoss.insert(&op).second)
        needed.insert_range(op.getOperands());
  }

  FailureOr<Model> run() {
    Model model;
    DenseSet<Value> preconditioned;
    for (Operation &op : function.getBody().front()) {
      if (!isLayer(&op) || !leadToLoss.contains(&op))
        continue;
      Value weight = op.getOperand(kWeightOperand);
      if (failed(checkPrecision(&op)))
        return failure();
      if (!gradients.contains(weight) || !findObstacle(weight).empty())
        continue;
      const Layer &layer = model.layers.emplace_back(describeLayer(&op));
      preconditioned.insert(weight);
      if (layer.ofBias)
        preconditioned.insert(op.getOperand(kBiasOperand));
    }
    for (auto [weight, gradient] : gradients)
      if (!preconditioned.contains(weight))
        model.others.push_back({getName(weight), gradient, findObstacle(weight)});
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

  /// Empty for the weight of a layer that K-FAC takes.
  std::string findObstacle(Value weight) {
    SmallVector<OpOperand *> uses = listUses(weight);
    if (llvm::is_contained(options.disabledLayers, getName(weight)))
      return "it is in disable_layers";
    if (uses.empty())
      return "the loss does not depend on it";
    if (uses.size() > 1)
      return "it is used " + std::to_string(uses.size()) + " times";
    Operation *op = uses.front()->getOwner();
    if (isLayer(op) && uses.front()->getOperandNumber() == kBiasOperand)
      return "it is the bias of a layer that is not preconditioned";
    if (!isLayer(op) || uses.front()->getOperandNumber() != kWeightOperand)
      return "it is an operand of " + op->getName().getStringRef().str() +
             ", not the weight of a linear, conv or DISCO layer";
    if (countElements(op->getOperand(0)) == 0 || countElements(weight) == 0)
      return "its layer is empty";
    if (Layer layer = describeLayer(op); std::max(layer.inputs, layer.outputs) > kMaxFactorOrder)
      return "a factor would have more than " + std::to_string(kMaxFactorOrder) + " rows";
    return "";
  }

  Layer describeLayer(Operation *op) {
    Value weight = op->getOperand(kWeightOperand);
    GradientOp ofBias;
    if (op->getNumOperands() > kBiasOperand)
      if (Value bias = op->getOperand(kBiasOperand);
          gradients.contains(bias) && listUses(bias).size() == 1 &&
          !llvm::is_contained(options.disabledLayers, getName(bias)))
        ofBias = gradients[bias];
    int64_t groups = countGroups(op);
    return {.name = getName(weight),
            .op = op,
            .ofWeight = gradients[weight],
            .ofBias = ofBias,
            .groups = groups,
            .inputs = ShapedType::getNumElements(getShape(weight).drop_front()) + (ofBias ? 1 : 0),
            .outputs = getShape(weight).front() / groups};
  }

  /// A layer of 16 bits would otherwise be left to the plain optimiser, which nobody asked for.
  LogicalResult checkPrecision(Operation *layer) {
    Value weight = layer->getOperand(kWeightOperand);
    if (!isNarrow(weight))
      return success();
    if (auto rounded = weight.getDefiningOp<arith::TruncFOp>())
      weight = rounded.getIn();
    if (!gradients.contains(weight) || llvm::is_contained(options.disabledLayers, getName(weight)))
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

/// The operations of the owner in a step that refreshes.
double price(const Layer &layer, bool computesFactors) {
  auto inputs = double(layer.inputs);
  auto outputs = double(layer.outputs);
  double inverting = double(layer.groups) * (std::pow(inputs, 3) + std::pow(outputs, 3));
  double points = double(countElements(layer.op->getResult(0))) / outputs;
  return inverting + (computesFactors ? points * (inputs * inputs + outputs * outputs) : 0);
}

void assignOwners(std::vector<Layer> &layers, const Options &options, ArrayRef<int64_t> ranks) {
  auto order = llvm::to_vector(llvm::make_pointer_range(layers));
  auto getPrice = [&](const Layer *layer) { return price(*layer, !options.group.empty()); };
  if (options.strategy == Strategy::Cost)
    std::ranges::sort(order, {}, [&](Layer *layer) { return std::pair(-getPrice(layer), layer); });
  std::vector<double> loads(ranks.size());
  std::map<StringRef, size_t> counts;
  for (Layer *layer : order) {
    size_t place = 0;
    if (options.strategy == Strategy::Cost)
      place = llvm::min_element(loads) - loads.begin();
    else if (options.strategy != Strategy::Root)
      place =
          counts[options.strategy == Strategy::Each ? layer->op->getName().getStringRef() : ""]++;
    loads[place % ranks.size()] += getPrice(layer);
    layer->owner = ranks[place % ranks.size()];
  }
}

FailureOr<Shape> listInvertingRanks(func::FuncOp function, StringRef group) {
  Mesh mesh = Mesh::of(function);
  Shape ranks = countUp(0, mesh.getRankCount());
  if (group.empty())
    return ranks;
  std::optional<int64_t> axis = mesh.findAxis(group);
  if (!axis)
    return function.emitError() << "kfac_group names the axis '" << group << "', but "
                                << (mesh.getOp() ? "the mesh is " + mesh.describe()
                                                 : "the graph has no mesh");
  llvm::erase_if(ranks, [&](int64_t rank) {
    return mesh.getShard(*axis, rank) + 1 < mesh.countShards(*axis);
  });
  return ranks;
}

} // namespace

FailureOr<Model> findLayers(func::FuncOp function, const Options &options) {
  GradientOp last;
  for (GradientOp op : function.getOps<GradientOp>())
    if (isa<BlockArgument>(op.getInput()))
      last = op;
  if (!last)
    return function.emitError("K-FAC needs a sphere.gradient by an argument, but there is none");
  FailureOr<Shape> ranks = listInvertingRanks(function, options.group);
  if (failed(ranks))
    return failure();
  FailureOr<Model> model = LayerSearch(function, options, last).run();
  if (succeeded(model))
    assignOwners(model->layers, options, *ranks);
  return model;
}

} // namespace sphere::kfac
