// Instead of computing a value and then sending it, ranks can fetch the operands and compute the
// part that they need. That pays before an op that expands, as a resample or a channel mix may, and
// it lets a halo pass an FFT, which then fuses with its stencil. One step back is often dearer than
// several, so the search takes in a whole cone of producers and keeps the cheapest depth.

#include "passes/sharding/Collectives.h"

using namespace mlir;

namespace sphere {
namespace {

constexpr size_t kDeepestCone = 40;

class Cone {
public:
  Cone(CollectiveOp root, Layouts &layouts)
      : root(root), layouts(layouts), mesh(layouts.getMesh()) {
    inside.insert(root);
    demand(root.getInput(), layouts.get(root));
  }

  void hoist() {
    double best = getPrice();
    size_t bestDepth = 0;
    while (steps.size() < kDeepestCone && grow()) {
      if (double price = getPrice(); price < best - 1e-6 * std::abs(best)) {
        best = price;
        bestDepth = steps.size();
      }
    }
    steps.truncate(bestDepth);
    if (!steps.empty())
      apply();
  }

private:
  struct Step {
    Operation *op;
    /// Of a primitive.
    Placement placement{};
    SmallVector<Layout> needs{};
  };

  void demand(Value value, const Layout &need) {
    SmallVector<Layout, 1> &needs = frontier[value];
    for (Layout &other : needs) {
      if (std::optional<Layout> both = uniteNeeds(mesh, layouts.get(value), other, need)) {
        other = *both;
        return;
      }
    }
    needs.push_back(need);
  }

  [[nodiscard]] bool isUsedOnlyInside(Value value) const {
    return llvm::all_of(value.getUsers(), [&](Operation *user) { return inside.contains(user); });
  }

  double priceSending(Value value, const Layout &need) {
    bool isStored = !value.getDefiningOp<Primitive>() || !isUsedOnlyInside(value);
    return priceCollective(mesh, layouts.get(value), need, value, isStored);
  }

  double getPrice() {
    double price = change;
    for (auto &[value, needs] : frontier)
      for (const Layout &need : needs)
        price += priceSending(value, need);
    return price;
  }

  /// Takes in the latest producer that can be. All users of its result have been decided by then.
  bool grow() {
    for (;;) {
      Operation *latest = nullptr;
      for (Value value : llvm::make_first_range(frontier))
        if (Operation *op = value.getDefiningOp();
            op && !tried.contains(op) && (!latest || latest->isBeforeInBlock(op)))
          latest = op;
      if (!latest)
        return false;
      tried.insert(latest);
      if (!isa<Primitive, CollectiveOp>(latest) || !isUsedOnlyInside(latest->getResult(0)))
        continue;
      SmallVector<Layout, 1> needs = frontier[latest->getResult(0)];
      auto collective = dyn_cast<CollectiveOp>(latest);
      if (collective ? takeIn(collective, needs) : needs.size() == 1 && takeIn(latest, needs[0]))
        return true;
    }
  }

  void enter(Step step) {
    inside.insert(step.op);
    frontier.erase(step.op->getResult(0));
    steps.push_back(std::move(step));
  }

  /// The users of a pinned value may take a halo of it, but not another sharding.
  bool keepsPin(Value value, const Layout &need) {
    auto op = value.getDefiningOp<CollectiveOp>();
    return !op || !op.getPinned() || need.hasMeshAxesOf(layouts.get(op));
  }

  bool takeIn(CollectiveOp op, ArrayRef<Layout> needs) {
    if (!llvm::all_of(needs, [&](const Layout &need) { return keepsPin(op, need); }))
      return false;
    enter({op});
    change -= priceSending(op.getInput(), layouts.get(op));
    for (const Layout &need : needs)
      demand(op.getInput(), need);
    return true;
  }

  bool takeIn(Operation *op, const Layout &need) {
    const Layout &current = layouts.get(op->getResult(0));
    if (current == need || !current.partial.empty() || !need.partial.empty())
      return false;
    // The prices are those of one op on its busiest rank, and miss that owners work at once.
    if (getTraits(op).staysWithOperands)
      return false;
    ShardedOp sharded(op);
    std::optional<Placement> placement = sharded.placeFor(need);
    if (!placement)
      return false;
    Placement before = sharded.read(layouts);
    // A deeper halo would trade a message that overlaps with work for a stencil computed twice.
    if ((hasWindow(op) || getTraits(op).expands) && !placement->result.isPartition() &&
        sharded.getShare(*placement) > sharded.getShare(before))
      return false;
    SmallVector<Layout> needs = sharded.getNeeds(*placement, layouts);
    if (!llvm::all_of_zip(op->getOperands(), needs, [&](Value operand, const Layout &layout) {
          return keepsPin(operand, layout);
        }))
      return false;
    change += sharded.getPrice(*placement) - sharded.getPrice(before);
    enter({op, *placement, needs});
    for (auto [operand, layout] : llvm::zip(op->getOperands(), needs))
      demand(operand, layout);
    return true;
  }

  void apply() {
    inside.clear();
    for (const Step &step : steps) {
      inside.insert(step.op);
      if (isa<Primitive>(step.op))
        ShardedOp::write(step.op, step.placement, layouts);
    }
    auto findSource = [&](Value value) {
      while (value.getDefiningOp<CollectiveOp>() && inside.contains(value.getDefiningOp()))
        value = value.getDefiningOp()->getOperand(0);
      return value;
    };
    for (const Step &step : steps)
      for (auto [operand, need] : llvm::zip(step.op->getOpOperands(), step.needs))
        operand.set(bring(layouts, findSource(operand.get()), need, step.op));
    reroute(layouts, root, findSource(root.getInput()));
    for (const Step &step : steps)
      if (isa<CollectiveOp>(step.op))
        step.op->erase();
  }

  CollectiveOp root;
  Layouts &layouts;
  const Mesh &mesh;
  /// The values that the cone reads from outside, each in the layouts that it needs.
  llvm::MapVector<Value, SmallVector<Layout, 1>> frontier;
  DenseSet<Operation *> inside, tried;
  SmallVector<Step, 0> steps;
  /// What the steps have added to the price of computing, less the collectives that they replace.
  double change = 0;
};

} // namespace

void hoistCollective(CollectiveOp root, Layouts &layouts) { Cone(root, layouts).hoist(); }

} // namespace sphere
