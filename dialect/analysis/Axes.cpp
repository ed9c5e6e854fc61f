#include "dialect/analysis/Axes.h"

#include "dialect/analysis/Graph.h"

using namespace mlir;

namespace sphere {
namespace {

/// The channels of a deep network meet many weights, whose origins say nothing more.
constexpr size_t kMostOrigins = 32;

void addMissing(SmallVectorImpl<unsigned> &into, ArrayRef<unsigned> others) {
  for (unsigned other : others)
    if (into.size() < kMostOrigins && !llvm::is_contained(into, other))
      into.push_back(other);
}

/// With few rings, several kinds of grid have the same latitudes.
bool agreeOn(AxisRole role, const tables::Grid &a, const tables::Grid &b) {
  if (role == AxisRole::Columns)
    return std::remainder(a.getFirstLongitude() - b.getFirstLongitude(), 360) == 0;
  if (role == AxisRole::Points)
    return tables::coincide(a, b);
  return a.kind == b.kind ||
         llvm::all_of_zip(tables::getRings(a)->colatitudes, tables::getRings(b)->colatitudes,
                          [](double x, double y) { return std::abs(x - y) < 1e-9; });
}

/// The entries `wanted` of `origin`.
void appendEntries(AxisTrace::Origin &picked, const AxisTrace::Origin &origin, IndexRun wanted) {
  while (wanted.count > 0) {
    int64_t place = wanted.start;
    const AxisTrace::Run *run = origin.runs.data();
    for (; place >= run->count; ++run)
      place -= run->count;
    int64_t room = wanted.step > 0 ? run->count - 1 - place : place;
    int64_t count =
        wanted.step == 0 ? wanted.count : std::min(wanted.count, room / std::abs(wanted.step) + 1);
    picked.runs.push_back(
        {run->source, run->start + place * run->step, wanted.step * run->step, count});
    wanted = {wanted.start + count * wanted.step, wanted.step, wanted.count - count};
  }
}

} // namespace

AxisAnalysis::AxisAnalysis(func::FuncOp function, bool warns) : function(function), warns(warns) {
  for (auto [input, argument] : llvm::zip(getSignature(function).inputs, function.getArguments())) {
    Traced &traced = values[argument];
    traced.inputs.resize(function.getNumArguments());
    traced.inputs.set(argument.getArgNumber());
    for (auto [axis, extent] : llvm::enumerate(getShape(argument))) {
      AxisTrace::Origin whole{{{std::ssize(sources), 0, 1, extent}}};
      sources.push_back({input.name, int64_t(axis), extent});
      traced.axes.push_back({makeFactor(extent, whole)});
    }
  }
  follow(function.front());
  for (GridUse &use : gridUses)
    use.columns = findLeader(use.columns);
}

AxisAnalysis::Axes AxisAnalysis::makeFree(ArrayRef<int64_t> shape) {
  return llvm::map_to_vector<4>(shape, [](int64_t extent) { return Axis{{extent}}; });
}

AxisAnalysis::Factor AxisAnalysis::makeFactor(int64_t extent, ArrayRef<AxisTrace::Origin> made) {
  Factor factor{extent, families.size()};
  for (const AxisTrace::Origin &origin : made) {
    auto [entry, isNew] = originIndices.try_emplace(origin, origins.size());
    if (isNew)
      origins.push_back(origin);
    factor.origins.push_back(entry->second);
  }
  families.push_back({*factor.family, factor.origins});
  return factor;
}

AxisAnalysis::Axis AxisAnalysis::makeAxis(int64_t extent, AxisRole role, GridAttr grid) {
  auto [entry, isNew] = madeSources.try_emplace({unsigned(role), extent, grid}, sources.size());
  if (isNew)
    sources.push_back(
        {"", 0, extent, role, grid ? std::vector{grid.getValue()} : std::vector<tables::Grid>()});
  Factor factor = makeFactor(extent, AxisTrace::Origin{{{entry->second, 0, 1, extent}}});
  addMark(*factor.family, {role, grid, current});
  return {factor};
}

unsigned AxisAnalysis::findLeader(unsigned family) {
  while (families[family].leader != family)
    family = families[family].leader = families[families[family].leader].leader;
  return family;
}

void AxisAnalysis::addMark(unsigned family, const Mark &mark) {
  SmallVectorImpl<Mark> &marks = families[family].marks;
  auto isAlike = [&](const Mark &other) { return other.role == mark.role; };
  if (llvm::any_of(marks, [&](const Mark &other) {
        return isAlike(other) &&
               (!mark.grid || agreeOn(mark.role, mark.grid.getValue(), other.grid.getValue()));
      }))
    return;
  if (const Mark *other = llvm::find_if(marks, isAlike);
      other != marks.end() && warns && std::exchange(warned, current) != current) {
    InFlightDiagnostic warning =
        emitWarning(current->getLoc())
        << "this op pairs the points of " << other->grid << " with those of " << mark.grid
        << ", which lie elsewhere; sphere.resample leads from one grid to the other";
    for (const Mark *each : {other, &mark})
      if (each->op != current)
        warning.attachNote(each->op->getLoc()) << "the grid " << each->grid << " comes from here";
  }
  marks.push_back(mark);
}

void AxisAnalysis::pair(Axis &into, const Axis &other) {
  if (!llvm::all_of_zip(into, other, [](auto &a, auto &b) { return a.extent == b.extent; })) {
    if (other.size() > into.size())
      into = other;
    return;
  }
  for (auto [ours, theirs] : llvm::zip(into, other)) {
    addMissing(ours.origins, theirs.origins);
    if (!ours.family || !theirs.family) {
      ours.family = ours.family ? ours.family : theirs.family;
      continue;
    }
    unsigned kept = findLeader(*ours.family);
    unsigned joined = findLeader(*theirs.family);
    if (kept == joined)
      continue;
    if (families[kept].origins.size() < families[joined].origins.size())
      std::swap(kept, joined);
    Family absorbed = std::exchange(families[joined], {kept, {}});
    llvm::append_range(families[kept].origins, absorbed.origins);
    for (const Mark &mark : absorbed.marks)
      addMark(kept, mark);
  }
}

void AxisAnalysis::pair(MutableArrayRef<Axis> into, ArrayRef<Axis> others) {
  for (auto [ours, theirs] : llvm::zip(into, others))
    pair(ours, theirs);
}

AxisAnalysis::Axis AxisAnalysis::select(const Axis &axis, const IndexRuns &runs, bool isPart) {
  if (axis.size() != 1 || runs.hasFill() || !axis.front().family)
    return {{runs.size()}};
  if (runs.isRange() && runs.get().front().step == 1 && runs.size() == axis.front().extent)
    return axis;
  std::vector<AxisTrace::Origin> picked;
  for (unsigned origin : axis.front().origins) {
    picked.push_back({{}, isPart || origins[origin].isPart});
    for (IndexRun run : runs.get())
      appendEntries(picked.back(), origins[origin], run);
  }
  return {makeFactor(runs.size(), picked)};
}

// Of the origins of a part, that of the largest argument is taken: the data, and not a weight.
AxisAnalysis::Axis AxisAnalysis::join(ArrayRef<Axis> parts) {
  auto countValues = [&](unsigned origin) {
    int64_t count = 1;
    for (const AxisTrace::Source &source : sources)
      if (!source.input.empty() && source.input == sources[origins[origin].runs[0].source].input)
        count *= source.extent;
    return count;
  };
  int64_t extent = 0;
  AxisTrace::Origin joined;
  bool isKnown = true;
  for (const Axis &part : parts) {
    int64_t length = llvm::product_of(llvm::map_range(part, [](auto &f) { return f.extent; }));
    extent += length;
    isKnown &= length == 0 || (part.size() == 1 && !part.front().origins.empty());
    if (!isKnown || length == 0)
      continue;
    const AxisTrace::Origin &own = origins[std::ranges::max(part.front().origins, {}, countValues)];
    llvm::append_range(joined.runs, own.runs);
    joined.isPart |= own.isPart;
  }
  return isKnown && extent > 0 ? Axis{makeFactor(extent, joined)} : Axis{{extent}};
}

AxisAnalysis::Axes AxisAnalysis::reshape(Axes axes, ArrayRef<int64_t> shape,
                                         SmallVectorImpl<unsigned> &dropped) {
  if (product(shape) == 0)
    return makeFree(shape);
  // The next factor is the last.
  Axis left;
  for (const Axis &axis : llvm::reverse(axes))
    left.append(axis.rbegin(), axis.rend());
  auto dropSingles = [&] {
    while (!left.empty() && left.back().extent == 1)
      addMissing(dropped, left.pop_back_val().origins);
  };
  Axes result;
  for (auto [position, extent] : llvm::enumerate(shape)) {
    Axis &axis = result.emplace_back();
    if (extent == 1)
      axis.push_back(!left.empty() && left.back().extent == 1 ? left.pop_back_val() : Factor{1});
    for (int64_t wanted = extent; wanted > 1; wanted /= axis.back().extent) {
      dropSingles();
      Factor next = left.pop_back_val();
      if (wanted % next.extent == 0) {
        axis.push_back(next);
      } else if (int64_t inner = next.extent / wanted; next.extent % wanted == 0) {
        axis.push_back(select({next}, IndexRuns({0, inner, wanted}), /*isPart=*/true).front());
        left.push_back(select({next}, IndexRuns({0, 1, inner}), /*isPart=*/true).front());
      } else {
        result.pop_back();
        result.append(makeFree(shape.drop_front(position)));
        return result;
      }
    }
  }
  dropSingles();
  return result;
}

std::optional<unsigned> AxisAnalysis::findColumns(Value value) {
  Axes axes = getAxes(value);
  if (axes.empty() || !axes.back().back().family)
    return std::nullopt;
  return findLeader(*axes.back().back().family);
}

AxisTrace AxisAnalysis::summarise() {
  AxisTrace trace{.sources = sources, .showsLongitudes = showsLongitudes};
  auto listOrigins = [&](ArrayRef<unsigned> indices) {
    std::vector<AxisTrace::Origin> listed;
    for (unsigned index : SetVector<unsigned>(indices.begin(), indices.end()))
      listed.push_back(origins[index]);
    return listed;
  };
  AxisTrace::Source *source = trace.sources.data();
  for (Value argument : function.getArguments()) {
    for (const Axis &axis : getAxes(argument)) {
      for (const Mark &mark : families[findLeader(*axis.front().family)].marks) {
        source->role = source->role == AxisRole::Unknown ? mark.role : source->role;
        if (mark.grid && mark.role == source->role)
          source->grids.push_back(mark.grid.getValue());
      }
      ++source;
    }
  }
  for (const Family &family : families)
    if (family.origins.size() > 1)
      trace.families.push_back(listOrigins(family.origins));

  runtime::Signature signature = getSignature(function);
  for (auto [output, value] : llvm::zip(signature.outputs, function.front().back().getOperands())) {
    const Traced &traced = values[value];
    AxisTrace::Result &result = trace.results[output.name];
    result.dropped = listOrigins(traced.dropped);
    for (unsigned input : traced.inputs.set_bits())
      result.inputs.push_back(signature.inputs[input].name);
    for (const Axis &axis : traced.axes) {
      result.axes.push_back(
          listOrigins(axis.size() == 1 ? ArrayRef(axis.front().origins) : ArrayRef<unsigned>()));
      for (const Factor &factor : axis)
        trace.showsLongitudes |=
            factor.family &&
            llvm::any_of(families[findLeader(*factor.family)].marks,
                         [](const Mark &mark) { return mark.role == AxisRole::Orders; });
    }
  }
  return trace;
}

} // namespace sphere
