// The contract that every primitive keeps: what it tells the passes is true of the interpreter, and
// its adjoint, its kernels and its shards give the interpreter's numbers. This file knows no
// primitive by name. The instances are the functions of primitives.mlir.

#include "dialect/analysis/Graph.h"
#include "dialect/interpreter/Evaluate.h"
#include "driver/Program.h"
#include "driver/Workbench.h"
#include "passes/Passes.h"
#include "runtime/Error.h"
#include "runtime/comm/Threads.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/Support/xxhash.h"

#include <gtest/gtest.h>

#include <future>
#include <numeric>
#include <random>
#include <regex>

using namespace mlir;

namespace sphere {
namespace {

using interpreter::at;
using interpreter::forEachIndex;
using interpreter::Tensor;
using Tensors = std::vector<Tensor>;

constexpr int kRanks = 3;

struct Instances {
  Instances() {
    registerPasses();
    module = parseSourceFile<ModuleOp>(SPHERE_SOURCE_DIR "/test/dialect/primitives.mlir",
                                       workbench.getContext());
    workbench.check(success(bool(module)));
  }

  Workbench workbench;
  OwningOpRef<ModuleOp> module;
};

Instances &getInstances() {
  static Instances instances;
  return instances;
}

std::vector<std::string> listInstances() {
  std::vector<std::string> names;
  for (func::FuncOp function : getInstances().module->getOps<func::FuncOp>())
    names.push_back(function.getName().str());
  return names;
}

/// The op that an instance is about.
Primitive getSubject(func::FuncOp function) { return *function.getOps<Primitive>().begin(); }

std::string print(func::FuncOp function) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  OwningOpRef<func::FuncOp>(function.clone())->print(stream, OpPrintingFlags().assumeVerified());
  return text;
}

Tensor combine(Tensor a, const Tensor &b, function_ref<double(double, double)> formula) {
  for (auto [x, y] : llvm::zip_equal(a.values, b.values))
    x = formula(x, y);
  return a;
}

Tensor combine(Reduction combiner, const Tensor &a, const Tensor &b) {
  return combine(a, b, [combiner](double x, double y) {
    if (combiner == Reduction::Max || combiner == Reduction::Min)
      return combiner == Reduction::Max ? std::max(x, y) : std::min(x, y);
    return combiner == Reduction::Product ? x * y : x + y;
  });
}

Tensor addScaled(const Tensor &a, double scale, const Tensor &b) {
  return combine(a, b, [scale](double x, double y) { return x + scale * y; });
}

double dot(const Tensor &a, const Tensor &b) {
  return std::inner_product(a.values.begin(), a.values.end(), b.values.begin(), 0.0);
}

testing::AssertionResult agree(const Tensor &found, const Tensor &expected,
                               double tolerance = 1e-11) {
  if (found.shape != expected.shape)
    return testing::AssertionFailure() << "the shape is " << formatShape(found.shape);
  for (auto [i, x, y] : llvm::enumerate(found.values, expected.values))
    if (!(std::abs(x - y) <= tolerance * (1 + std::abs(y))))
      return testing::AssertionFailure() << "element " << i << " is " << x << " instead of " << y;
  return testing::AssertionSuccess();
}

/// Some indices of one axis of one operand.
struct Cut {
  size_t operand;
  int64_t axis;
  IndexSet indices;
};

/// `inside` within the cuts, and `outside` elsewhere.
Tensors splice(Tensors inside, const Tensors &outside, ArrayRef<Cut> cuts) {
  for (const Cut &cut : cuts)
    forEachIndex(inside[cut.operand].shape, [&](const Shape &index) {
      if (!cut.indices.contains({index[cut.axis], index[cut.axis] + 1}))
        at(inside[cut.operand], index) = at(outside[cut.operand], index);
    });
  return inside;
}

/// Runs one rank on its shards of `inputs`, and returns its share of the global result. The shares
/// of all ranks add up to it.
Tensor runCompiled(const std::string &source, const Tensors &inputs,
                   const std::shared_ptr<runtime::Communicator> &communicator = nullptr) {
  CompileOptions options;
  options.threads = communicator ? 1 : 2;
  options.communicator = communicator;
  std::string explanation;
  std::unique_ptr<Program> program = Program::compile(
      communicator.get(), [&] { return planProgram(source, "instance", options); }, explanation);
  auto forEachElement = [](const runtime::TensorInfo &info, void *data, auto visit) {
    info.visit(data, [&](auto elements) {
      auto next = elements.begin();
      forEachIndex(info.shape, [&](Shape index) {
        for (auto [i, offset] : llvm::zip(index, info.shard.offset))
          i += offset;
        visit(*next++, index);
      });
    });
  };

  std::vector<runtime::HostBuffer> buffers;
  std::vector<void *> arguments;
  for (auto [info, input] : llvm::zip_equal(program->getSignature().inputs, inputs)) {
    arguments.push_back(buffers.emplace_back(info.getBytes()).data());
    double share = info.shard.term == 0 ? double(info.shard.terms) : -1;
    forEachElement(info, arguments.back(),
                   [&](auto &element, const Shape &index) { element = share * at(input, index); });
  }
  const runtime::TensorInfo &info = program->getSignature().outputs.front();
  void *output = buffers.emplace_back(info.getBytes()).data();
  std::memset(output, 0xff, info.getBytes());
  program->getExecutable().run(arguments, {&output, 1}, std::nullopt);
  Tensor result(info.shard.globalShape);
  if (info.shard.replica == 0)
    forEachElement(info, output,
                   [&](auto element, const Shape &index) { at(result, index) = element; });
  return result;
}

Tensor runSharded(func::FuncOp function, const Tensors &inputs) {
  std::string source = print(function) + "\nsphere.mesh @mesh <a = " + std::to_string(kRanks) + ">";
  std::vector<std::future<Tensor>> shares;
  for (const auto &communicator : runtime::connectThreads(kRanks, /*timeoutSeconds=*/60))
    shares.push_back(std::async(std::launch::async, runCompiled, source, inputs, communicator));
  Tensor sum(getShape(function.front().back().getOperand(0)));
  for (std::future<Tensor> &share : shares)
    sum = addScaled(sum, 1, share.get());
  return sum;
}

class Contract : public testing::TestWithParam<std::string> {
protected:
  Tensor draw(Value value) {
    Tensor tensor(getShape(value));
    // These are also exact in f32.
    for (double &element : tensor.values)
      element = double(random() >> 8) * 0x1p-23 - 1;
    return tensor;
  }

  Tensors drawArguments() {
    Tensors arguments;
    for (Value argument : function.getArguments())
      arguments.push_back(draw(argument));
    return arguments;
  }

  /// Random, but for those that the instance makes constant.
  Tensors drawOperands() {
    OwningOpRef<func::FuncOp> copy = function.clone();
    copy->front().back().setOperands(getSubject(*copy)->getOperands());
    return interpreter::interpret(copy->getBody(), drawArguments());
  }

  Tensor evaluate(const Tensors &operands) {
    return interpreter::interpret(
        op, llvm::map_to_vector(operands, [](const Tensor &operand) { return &operand; }));
  }

  static Tensor evaluate(func::FuncOp graph, const Tensors &arguments) {
    return interpreter::interpret(graph.getBody(), arguments).front();
  }

  OwningOpRef<func::FuncOp> runPasses(StringRef pipeline) {
    OwningOpRef<ModuleOp> module = ModuleOp::create(function.getLoc());
    module->push_back(function.clone());
    PassManager manager(function.getContext());
    workbench.check(parsePassPipeline(pipeline, manager.nest<func::FuncOp>()));
    workbench.check(manager.run(*module));
    workbench.check(interpreter::verifyInterpretable(getFunction(*module)));
    return getFunction(*module).clone();
  }

  /// An instance that is marked must be refused in those words, so no mark outlives its reason.
  void checkUnless(StringRef mark, StringRef refusal, function_ref<void()> check) {
    if (!function->hasAttr(mark))
      return check();
    try {
      check();
      ADD_FAILURE() << mark.str() << " is not needed";
    } catch (const Error &error) {
      EXPECT_TRUE(StringRef(error.what()).contains(refusal)) << error.what();
    }
  }

  /// What the index rule says that `block` of a factor reads.
  std::vector<Cut> cutFactor(int64_t factor, Interval block) {
    std::vector<Cut> cuts;
    for (auto [operand, factors] : llvm::enumerate(rule.operands))
      for (auto [axis, own, extent] : llvm::enumerate(factors, getShape(op->getOperand(operand))))
        if (int64_t multiple = extent / getFactorExtents(op)[own]; own == factor)
          cuts.push_back({operand, int64_t(axis), {block.begin * multiple, block.end * multiple}});
    return cuts;
  }

  /// Each end of the axis, and one stretch of it.
  std::vector<Interval> drawBlocks(int64_t extent) {
    auto begin = int64_t(random() % extent);
    return {
        {0, 1}, {extent - 1, extent}, {begin, begin + 1 + int64_t(random() % (extent - begin))}};
  }

  void expectToReadOnly(int64_t axis, Interval block, ArrayRef<Cut> cuts) {
    Tensors operands = drawOperands();
    Tensors expected = {evaluate(operands)};
    Tensors found = {evaluate(splice(operands, drawOperands(), cuts))};
    EXPECT_TRUE(
        agree(splice(found, expected, Cut{0, axis, {block.begin, block.end}})[0], expected[0]))
        << "in [" << block.begin << ", " << block.end << ") of axis " << axis;
  }

  /// Of the op on the first `count` indices of a parallel factor.
  double countOperations(int64_t factor, int64_t count) {
    auto holdAll = [](ArrayRef<int64_t> shape) {
      return llvm::map_to_vector(shape, [](int64_t extent) { return IndexSet(0, extent); });
    };
    LocalBlock block{holdAll(getFactorExtents(op)), {}, true};
    llvm::copy(holdAll(shape), block.factors.begin());
    block.factors[factor] = {0, count};
    for (Value operand : op->getOperands())
      block.operands.push_back(holdAll(getShape(operand)));
    for (const Cut &cut : cutFactor(factor, {0, count}))
      block.operands[cut.operand][cut.axis] = cut.indices;
    auto shrink = [](Value value, ArrayRef<IndexSet> held) {
      return cast<RankedTensorType>(value.getType())
          .clone(llvm::map_to_vector(held, [](const IndexSet &set) { return set.size(); }));
    };

    Block scratch;
    auto part = cast<Primitive>(op->clone());
    scratch.push_back(part);
    part.restrictTo(block);
    for (auto [operand, held] : llvm::zip(part->getOpOperands(), block.operands))
      operand.set(scratch.addArgument(shrink(operand.get(), held), op.getLoc()));
    Value result = part->getResult(0);
    result.setType(shrink(result, ArrayRef(block.factors).take_front(shape.size())));
    workbench.check(verify(part));
    return part.countOperations();
  }

  Workbench &workbench = getInstances().workbench;
  func::FuncOp function = getInstances().module->lookupSymbol<func::FuncOp>(GetParam());
  Primitive op = getSubject(function);
  IndexRule rule = op.getIndexRule();
  SmallVector<AxisMap> maps = op.getAxisMaps();
  ArrayRef<int64_t> shape = getShape(op->getResult(0));
  std::mt19937 random{uint32_t(llvm::xxh3_64bits(GetParam()))};
};

TEST(Primitives, EachHasAnInstanceAndIsInterpreted) {
  llvm::DenseSet<OperationName> subjects;
  for (func::FuncOp function : getInstances().module->getOps<func::FuncOp>())
    subjects.insert(getSubject(function)->getName());
  for (RegisteredOperationName name :
       getInstances().module->getContext()->getRegisteredOperations()) {
    if (!name.hasInterface<Primitive>())
      continue;
    EXPECT_TRUE(subjects.contains(name))
        << name.getStringRef().str() << " needs an instance in test/dialect/primitives.mlir";
    EXPECT_TRUE(name.hasInterface<interpreter::Interpretable>())
        << name.getStringRef().str() << " needs an overload in dialect/interpreter/Primitives.cpp";
  }
}

TEST_P(Contract, AParallelFactorReadsOnlyItsBlock) {
  ASSERT_EQ(rule.operands.size(), op->getNumOperands());
  for (auto [operand, factors] : llvm::zip(op->getOperands(), rule.operands))
    ASSERT_EQ(std::ssize(factors), getRank(operand));
  for (int64_t axis : llvm::seq(std::ssize(shape))) {
    EXPECT_NE(rule.factors[axis], FactorKind::Reduced);
    if (rule.factors[axis] == FactorKind::Window)
      EXPECT_TRUE(llvm::any_of(maps, [&](const AxisMap &map) { return map.resultAxis == axis; }))
          << "no axis map says what the window of axis " << axis << " is";
    if (rule.factors[axis] == FactorKind::Parallel)
      for (Interval block : drawBlocks(shape[axis]))
        expectToReadOnly(axis, block, cutFactor(axis, block));
  }
}

TEST_P(Contract, AMappedAxisReadsOnlyItsSources) {
  for (const AxisMap &map : maps) {
    for (int64_t i : llvm::seq(shape[map.resultAxis])) {
      for (Interval block : {Interval{i, i + 1}, drawBlocks(shape[map.resultAxis]).back()}) {
        IndexSet indices(block.begin, block.end);
        expectToReadOnly(map.resultAxis, block,
                         Cut{map.operand, map.operandAxis, map.getSources(indices)});
        EXPECT_TRUE(!map.widen || map.widen(indices).contains(indices));
      }
    }
  }
}

/// If f(x) = g(x₁) ⊕ h(x₂), then two sets of operands can swap their second parts, and the two
/// results still combine to the same.
TEST_P(Contract, TheCombinerJoinsThePartsOfAReducedFactor) {
  for (auto [factor, kind, extent] : llvm::enumerate(rule.factors, getFactorExtents(op))) {
    if (kind != FactorKind::Reduced)
      continue;
    std::optional<Reduction> combiner = op.getCombiner();
    ASSERT_TRUE(combiner);
    std::vector<Cut> cuts = cutFactor(int64_t(factor), {0, extent / 2});
    Tensors a = drawOperands();
    // Operands without the factor stay the same.
    Tensors b = splice(a, drawOperands(), cutFactor(int64_t(factor), {}));
    EXPECT_TRUE(
        agree(combine(*combiner, evaluate(splice(a, b, cuts)), evaluate(splice(b, a, cuts))),
              combine(*combiner, evaluate(a), evaluate(b))))
        << "along factor " << factor;
  }
}

TEST_P(Contract, ItIsLinearWhereItSaysSo) {
  Tensors a = drawOperands();
  Tensors others = drawOperands();
  for (unsigned subset = 1; subset < 1U << a.size(); ++subset) {
    SmallVector<bool> marked;
    Tensors b = a, sum = a, zero = a;
    bool canBeTerms = true;
    for (size_t i = 0; i < a.size(); ++i) {
      if (!marked.emplace_back(subset >> i & 1))
        continue;
      // Neither a constant nor a truth value is ever a partial sum.
      canBeTerms &= a[i].values != others[i].values && getElementType(op->getOperand(i)).isFloat();
      b[i] = others[i];
      sum[i] = addScaled(a[i], 1, b[i]);
      zero[i] = Tensor(a[i].shape);
    }
    if (!canBeTerms || !op.isLinearIn(marked))
      continue;
    Tensor terms = addScaled(evaluate(a), 1, evaluate(b));
    if (function->hasAttr("contract.writes_constants"))
      terms = addScaled(terms, -1, evaluate(zero));
    EXPECT_TRUE(agree(terms, evaluate(sum))) << "in the operands of the bit mask " << subset;
  }
}

TEST_P(Contract, EachIndexOfAParallelFactorCostsTheSame) {
  double whole = op.countOperations();
  ASSERT_TRUE(std::isfinite(whole) && whole >= 0) << whole;
  for (int64_t axis : llvm::seq(std::ssize(shape))) {
    if (rule.factors[axis] != FactorKind::Parallel || shape[axis] == 1 ||
        llvm::any_of(maps, [&](const AxisMap &map) { return map.resultAxis == axis; }))
      continue;
    // Some work may be shared by all indices, such as making a table.
    double first = countOperations(axis, 1);
    double step = countOperations(axis, 2) - first;
    EXPECT_NEAR(whole, first + double(shape[axis] - 1) * step, 1e-9 * whole) << "axis " << axis;
    EXPECT_TRUE(whole == 0 || (step > 0 && step <= first * (1 + 1e-9))) << "axis " << axis;
  }
}

/// ⟨v, J u⟩ = ⟨Jᵀ v, u⟩, where J u is a central difference.
TEST_P(Contract, TheAdjointKeepsTheDotProduct) {
  checkUnless("contract.no_adjoint", "has no derivative", [&] {
    auto pullBack = runPasses("sphere-derive{kind=vjp},sphere-decompose,sphere-differentiate");
    Tensors x = drawArguments();
    Tensor v = draw(function.front().back().getOperand(0));
    Tensors inputs = x;
    inputs.push_back(v);
    Tensors results = interpreter::interpret(pullBack->getBody(), inputs);
    for (auto [i, gradient] : llvm::enumerate(ArrayRef(results).take_back(x.size()))) {
      constexpr double kStep = 1e-6;
      Tensor u = draw(function.getArgument(i));
      auto project = [&](double step) {
        Tensors moved = x;
        moved[i] = addScaled(x[i], step, u);
        return dot(v, evaluate(function, moved));
      };
      EXPECT_NEAR(dot(gradient, u), (project(kStep) - project(-kStep)) / (2 * kStep), 1e-7)
          << "by argument " << i;
    }
  });
}

TEST_P(Contract, ItsKernelGivesTheInterpretersResult) {
  checkUnless("contract.gpu_only", "only on the target cuda", [&] {
    Tensors x = drawArguments();
    Tensor expected = evaluate(function, x);
    EXPECT_TRUE(agree(runCompiled(print(function), x), expected));
    std::string narrow = std::regex_replace(print(function), std::regex("f64"), "f32");
    EXPECT_TRUE(agree(runCompiled(narrow, x), expected, 1e-5));
  });
}

TEST_P(Contract, ItsFormForTheGpuGivesTheSameResult) {
  auto prepared = runPasses("sphere-decompose,sphere-assign-layouts{cuda},sphere-prepare-for-cuda");
  Tensors x = drawArguments();
  EXPECT_TRUE(agree(evaluate(*prepared, x), evaluate(function, x)));
}

/// Each axis of each argument is split in turn, and then all tensors are partial sums.
TEST_P(Contract, ItsShardsGiveTheSerialResult) {
  auto shard = [&](Value value, std::optional<int64_t> axis) {
    SmallVector<StringRef> splits(getRank(value), "{}");
    if (axis)
      splits[*axis] = "{a}";
    return workbench.parseAttribute("#sphere.sharding<@mesh, [" + llvm::join(splits, ", ") +
                                    (axis ? "]>" : "], partial {a}>"));
  };
  checkUnless("contract.gpu_only", "only on the target cuda", [&] {
    Tensors x = drawArguments();
    Tensor expected = evaluate(function, x);
    OwningOpRef<func::FuncOp> terms = function.clone();
    for (auto [i, argument] : llvm::enumerate(function.getArguments())) {
      terms->setArgAttr(i, kShardingAttr, shard(argument, std::nullopt));
      for (int64_t axis : llvm::seq(getRank(argument))) {
        OwningOpRef<func::FuncOp> split = function.clone();
        split->setArgAttr(i, kShardingAttr, shard(argument, axis));
        EXPECT_TRUE(agree(runSharded(*split, x), expected)) << print(*split);
      }
    }
    terms->setResultAttr(0, kShardingAttr,
                         shard(terms->front().back().getOperand(0), std::nullopt));
    EXPECT_TRUE(agree(runSharded(*terms, x), expected)) << print(*terms);
  });
}

INSTANTIATE_TEST_SUITE_P(Primitives, Contract, testing::ValuesIn(listInstances()),
                         [](const auto &info) { return info.param; });

} // namespace
} // namespace sphere
