#include "passes/kfac/Owners.h"

#include "dialect/sharding/Mesh.h"

using namespace mlir;

namespace sphere::kfac {
namespace {

/// The operations of the owner in a step that refreshes.
double price(const Layer &layer, bool computesFactors) {
  auto inputs = double(layer.countInputs());
  auto outputs = double(layer.form->outputs);
  double inverting = double(layer.form->blocks) * (std::pow(inputs, 3) + std::pow(outputs, 3));
  double points = double(countElements(layer.form->output)) / outputs;
  return inverting + (computesFactors ? points * (inputs * inputs + outputs * outputs) : 0);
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

LogicalResult assignOwners(func::FuncOp function, std::vector<Layer> &layers,
                           const Options &options) {
  FailureOr<Shape> found = listInvertingRanks(function, options.group);
  if (failed(found))
    return failure();
  const Shape &ranks = *found;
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
      place = counts[options.strategy == Strategy::Each ? layer->form->op->getName().getStringRef()
                                                        : ""]++;
    loads[place % ranks.size()] += getPrice(layer);
    layer->owner = ranks[place % ranks.size()];
    layer->ownerComputesFactors = !options.group.empty();
  }
  return success();
}

} // namespace sphere::kfac
