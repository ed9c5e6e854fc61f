#include "passes/kfac/Step.h"

#include "dialect/analysis/Graph.h"
#include "passes/kfac/LayerStep.h"

#include "mlir/Analysis/TopologicalSortUtils.h"

using namespace mlir;

namespace sphere::kfac {
namespace {

/// Zero unless all of `probes` are finite: one bad batch would otherwise spoil the weights for
/// good.
Value dropUnlessFinite(LayerBuilder &b, ArrayRef<Value> probes, Value direction) {
  if (isComplex(direction)) {
    auto parts = RankedTensorType::get(getStoredShape(direction), getRealType(direction));
    return AsComplexOp::create(b, direction.getType(),
                               dropUnlessFinite(b, probes, AsRealOp::create(b, parts, direction)));
  }
  for (Value probe : probes)
    direction = b.ifFinite(probe, direction, b.fill(0, direction));
  return direction;
}

void replaceGradients(func::FuncOp function, const Model &model, MutableArrayRef<LayerStep> steps,
                      bool preconditions) {
  DenseMap<Value, SmallVector<Operation *>> users;
  for (GradientOp op : function.getOps<GradientOp>())
    users[op] = llvm::to_vector(op->getUsers());

  LayerBuilder b(function, model.layers.front());
  // One for each precision.
  SmallVector<Value> probes;
  for (LayerStep &step : steps) {
    Value probe = step.computeDirections(preconditions);
    if (auto *same = std::ranges::find(probes, probe.getType(), &Value::getType);
        same != probes.end())
      *same = b.add(*same, probe);
    else
      probes.push_back(probe);
  }
  auto replace = [&](GradientOp gradient, Value direction) {
    direction = dropUnlessFinite(b, probes, direction);
    for (Operation *user : users[gradient])
      user->replaceUsesOfWith(gradient, direction);
  };
  for (auto [layer, step] : llvm::zip(model.layers, steps)) {
    replace(layer.ofWeight, step.weightDirection);
    if (layer.ofBias)
      replace(layer.ofBias, step.biasDirection);
  }
  for (const PlainWeight &other : model.others)
    replace(other.gradient, GradientOp(other.gradient));
  sortTopologically(&function.getBody().front());
}

} // namespace

FailureOr<Model> addToStep(func::FuncOp function, const Options &options, Variant variant) {
  if (std::string problem = options.checkTogether(); !problem.empty())
    return function.emitError(problem);
  FailureOr<Model> model = findLayers(function, options);
  if (failed(model) || model->layers.empty())
    return model;
  if (!options.group.empty())
    function->setAttr(kSparedAttr, StringAttr::get(function.getContext(), options.group));
  std::vector<LayerStep> steps;
  for (const Layer &layer : model->layers)
    steps.emplace_back(function, layer, options);
  if (variant.refreshes) {
    for (LayerStep &step : steps)
      if (failed(step.computeFactors()))
        return failure();
    for (auto stage : {&LayerStep::average, &LayerStep::invert, &LayerStep::adoptInverses})
      for (LayerStep &step : steps)
        (step.*stage)();
  }
  replaceGradients(function, *model, steps, variant.preconditions);
  // A name of the user's may be one of ours.
  if (failed(verifyGraph(function)))
    return failure();
  return model;
}

} // namespace sphere::kfac
