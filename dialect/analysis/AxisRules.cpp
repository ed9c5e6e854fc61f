// What each model op does to the axes of its operands. An op without a rule gives axes of which
// nothing is known.

#include "dialect/analysis/Axes.h"
#include "dialect/analysis/Graph.h"
#include "dialect/model/Einsum.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace sphere {

void AxisAnalysis::follow(Block &block) {
  for (Operation &op : block.without_terminator()) {
    current = &op;
    if (auto loop = dyn_cast<LoopOp>(op)) {
      follow(loop);
      continue;
    }
    for (Value value : op.getResults()) {
      if (!isa<RankedTensorType>(value.getType()))
        continue;
      Traced result;
      for (Value operand : op.getOperands()) {
        result.inputs |= values[operand].inputs;
        for (unsigned origin : values[operand].dropped)
          if (!llvm::is_contained(result.dropped, origin))
            result.dropped.push_back(origin);
      }
      if (op.getNumResults() == 1)
        result.axes = findAxes(&op, result);
      // What a rule leaves out at the end is unknown.
      result.axes.append(makeFree(getShape(value).drop_front(result.axes.size())));
      values[value] = std::move(result);
    }
  }
}

void AxisAnalysis::follow(LoopOp loop) {
  Axis trips = {{loop.countTrips()}};
  for (auto [use, argument] : llvm::zip(loop->getOpOperands(), loop.getGraph().getArguments())) {
    Traced traced = values[use.get()];
    if (loop.isScanned(use.getOperandNumber())) {
      pair(trips, traced.axes.front());
      traced.axes.erase(traced.axes.begin());
    }
    values[argument] = std::move(traced);
  }
  follow(loop.getGraph().front());
  current = loop;
  for (auto [index, result, yielded] : llvm::enumerate(loop.getResults(), loop.getYielded())) {
    Traced traced = values[yielded];
    // A later trip may bring in what any operand holds.
    for (Value operand : loop.getOperands())
      traced.inputs |= values[operand].inputs;
    if (index < loop.countCarried())
      pair(traced.axes, getAxes(loop.getOperand(index)));
    else
      traced.axes.insert(traced.axes.begin(), trips);
    values[result] = std::move(traced);
  }
}

AxisAnalysis::Axes AxisAnalysis::pairByLabels(ArrayRef<Value> operands, ArrayRef<Shape> labels) {
  Axes byLabel = makeFree(getShape(current->getResult(0)));
  for (auto [operand, own] : llvm::zip(operands, labels)) {
    for (auto [axis, label] : llvm::zip(getAxes(operand), own)) {
      byLabel.resize(std::max<size_t>(byLabel.size(), label + 1));
      pair(byLabel[label], axis);
    }
  }
  byLabel.truncate(getRank(current->getResult(0)));
  return byLabel;
}

AxisAnalysis::Axes AxisAnalysis::findAxes(Operation *op, Traced &result) {
  ArrayRef<int64_t> shape = getShape(op->getResult(0));
  int64_t rank = std::ssize(shape);
  Axes first = op->getNumOperands() > 0 ? getAxes(op->getOperand(0)) : Axes();
  auto change = [&](uint64_t axis, const IndexRuns &runs) {
    Axis &changed = first[resolveAxis(axis, rank)];
    changed = select(changed, runs);
    return first;
  };
  auto pairAll = [&](auto) {
    auto alike =
        llvm::filter_to_vector(op->getOperands(), [&](Value x) { return getShape(x) == shape; });
    return pairByLabels(alike, SmallVector<Shape>(alike.size(), countUp(0, rank)));
  };
  if (isElementwise(op))
    return pairAll(op);
  if (!isa<ModelOp, KnownOp>(op))
    return {};
  if (op->hasAttr("grid") || op->hasAttr("from"))
    return findAxesOnGrids(op);
  return llvm::TypeSwitch<Operation *, Axes>(op)
      .Case<Arithmetic, KnownOp, ReshardOp, LaplacianOp, So3RotationOp>(pairAll)
      .Case([&](GradientOp gradient) { return getAxes(gradient.getInput()); })
      .Case([&](AsRealOp) { return first; })
      .Case<AsComplexOp, RfftOp, IrfftOp>([&](auto) { return Axes(llvm::drop_end(first)); })
      .Case([&](ReshapeOp) { return reshape(first, shape, result.dropped); })
      .Case([&](SliceOp slice) {
        int64_t count = shape[resolveAxis(slice.getAxis(), rank)];
        return change(slice.getAxis(),
                      IndexRuns({int64_t(slice.getStart()), int64_t(slice.getStep()), count}));
      })
      .Case([&](TakeOp take) {
        IndexRuns runs;
        for (int64_t index : take.getIndices())
          runs.append({index < 0 ? IndexRun::kFill : index, 1, 1});
        return change(take.getAxis(), runs);
      })
      .Case([&](ConcatOp concat) {
        int64_t axis = resolveAxis(concat.getAxis(), rank);
        SmallVector<Axis> parts;
        for (Value part : concat.getInputs()) {
          Axes own = getAxes(part);
          parts.push_back(std::exchange(own[axis], first[axis]));
          pair(first, own);
        }
        first[axis] = join(parts);
        return first;
      })
      .Case([&](BroadcastOp broadcast) {
        return pairByLabels(broadcast.getInput(),
                            llvm::map_to_vector(broadcast.getAxes(), [&](int64_t axis) {
                              return resolveAxis(axis, rank);
                            }));
      })
      .Case([&](ReduceOp reduce) {
        Axes kept;
        for (auto [axis, own] : llvm::enumerate(first))
          if (llvm::none_of(reduce.getAxes(), [&](int64_t reduced) {
                return resolveAxis(reduced, std::ssize(first)) == int64_t(axis);
              }))
            kept.push_back(own);
        return kept;
      })
      .Case([&](EinsumOp einsum) {
        return pairByLabels(llvm::to_vector(einsum.getInputs()), getEinsum(einsum).operandLabels);
      })
      .Case([&](LinearOp linear) {
        Shape labels = countUp(0, rank);
        int64_t axis = std::exchange(labels[resolveAxis(linear.getAxis(), rank)], rank);
        return pairByLabels({linear.getInput(), linear.getWeight()}, {labels, {axis, rank}});
      })
      .Case([&](ConvOp conv) {
        int64_t channels = rank - conv.getSpatialRank() - 1;
        for (int64_t axis = channels; axis < rank; ++axis)
          if (axis == channels || shape[axis] != getShape(conv.getInput())[axis])
            first[axis] = {{shape[axis]}};
        return first;
      })
      .Case([&](PadOp pad) {
        for (auto [i, amount] : llvm::enumerate(pad.getAmounts()))
          if (int64_t axis = rank - 1 - int64_t(i / 2); amount != 0)
            first[axis] = {{shape[axis]}};
        return first;
      })
      .Case([&](CrossEntropyOp loss) {
        if (loss.hasIndices())
          first.erase(first.begin() + loss.getClassAxis());
        pair(first, getAxes(loss.getTarget()));
        return Axes();
      })
      .Default([](Operation *) { return Axes(); });
}

AxisAnalysis::Axes AxisAnalysis::makeGridAxes(StringRef attribute) {
  auto grid = current->getAttrOfType<GridAttr>(attribute);
  if (!grid.isRectangular())
    return {makeAxis(grid.getValue().countPoints(), AxisRole::Points, grid)};
  Axes axes = {makeAxis(grid.getNlat(), AxisRole::Rings, grid),
               makeAxis(grid.getNlon(), AxisRole::Columns, grid)};
  gridUses.push_back({current, attribute, *axes.back().front().family});
  showsLongitudes |= grid.getValue().firstLongitude.has_value();
  return axes;
}

AxisAnalysis::Axes AxisAnalysis::require(Value value, Axes expected) {
  Axes axes = getAxes(value);
  pair({expected.data(), expected.size()}, ArrayRef(axes).take_back(expected.size()));
  axes.pop_back_n(expected.size());
  return axes;
}

AxisAnalysis::Axes AxisAnalysis::findAxesOnGrids(Operation *op) {
  Axes source = makeGridAxes(op->hasAttr("grid") ? "grid" : "from");
  Axes target = op->hasAttr("to") ? makeGridAxes("to") : source;
  ArrayRef<int64_t> shape = getShape(op->getResult(0));
  auto makeWavenumbers = [&](Value coefficients) {
    return Axes{makeAxis(getShape(coefficients).end()[-2], AxisRole::Degrees),
                makeAxis(getShape(coefficients).back(), AxisRole::Orders)};
  };
  // The channels or the components before `inner` are new, if the op `mixes` them.
  auto compose = [&](Axes leading, bool mixes, const Axes &inner) {
    leading.pop_back_n(mixes ? 1 : 0);
    leading.append(makeFree(shape.drop_front(leading.size()).drop_back(inner.size())));
    leading.append(inner);
    return leading;
  };
  bool isVector = op->hasAttr("vector") || isa<VorticityDivergenceOp, WindsOp>(op);
  Value input = op->getNumOperands() > 0 ? op->getOperand(0) : Value();
  return llvm::TypeSwitch<Operation *, Axes>(op)
      .Case<LatitudesOp, WeightsOp>([&](auto) { return Axes{source.front()}; })
      .Case([&](LongitudesOp) {
        showsLongitudes |= source.size() == 2;
        return Axes{source.back()};
      })
      .Case([&](DegreesOp) { return Axes{makeAxis(shape.front(), AxisRole::Degrees)}; })
      .Case([&](OrdersOp) { return Axes{makeAxis(shape.front(), AxisRole::Orders)}; })
      .Case<ShtOp, VorticityDivergenceOp>([&](auto analysis) {
        return compose(require(input, source), isVector, makeWavenumbers(analysis));
      })
      .Case<IshtOp, WindsOp, HorizontalGradientOp>(
          [&](auto) { return compose(require(input, makeWavenumbers(input)), isVector, target); })
      .Case<ResampleOp, DiscoOp, SpectralConvOp>(
          [&](auto) { return compose(require(input, source), !isa<ResampleOp>(op), target); })
      .Case([&](IntegrateOp) { return require(input, source); })
      .Case([&](SquaredErrorOp loss) {
        Axes leading = require(input, source);
        pair(leading, require(loss.getTarget(), source));
        return Axes();
      })
      .Case([&](AttentionOp) {
        Axes leading = require(input, target);
        for (Value partner : op->getOperands().slice(1, 2))
          pair(leading, ArrayRef<Axis>(require(partner, source)).drop_back());
        return compose(leading, /*mixes=*/true, target);
      })
      .Default([](Operation *) { return Axes(); });
}

} // namespace sphere
