#include "passes/sharding/Draw.h"

#include "dialect/analysis/Graph.h"
#include "dialect/analysis/Kernels.h"
#include "dialect/sharding/Layout.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace sphere {
namespace {

/// A DOT string, in which nothing but a line break has a meaning.
std::string quote(StringRef text) {
  std::string quoted = "\"";
  for (char c : text) {
    if (c == '\n' || c == '"' || c == '\\')
      quoted += {'\\', c == '\n' ? 'n' : c};
    else if (c == '&')
      quoted += "&amp;";
    else
      quoted += llvm::isPrint(c) ? c : '?';
  }
  return quoted + "\"";
}

/// Leaves out the indices of the shards, which may run to thousands.
std::string describe(ShardingAttr sharding) {
  auto join = [](ArrayRef<StringAttr> axes) {
    return llvm::join(llvm::map_range(axes, [](StringAttr axis) { return axis.getValue(); }), " ");
  };
  auto splits = llvm::map_to_vector(sharding.getSplits(), [&](SplitAttr split) {
    std::string text = split.getAxes().empty() ? "-" : join(split.getAxes());
    if (!split.getHeld().empty())
      return text + " (ranges)";
    if (split.getByWork())
      return text + " (by work)";
    return split.getBoundaries().empty() ? text : text + " (uneven)";
  });
  return "[" + llvm::join(splits, ", ") + "]" +
         (sharding.getPartial().empty() ? "" : ", partial " + join(sharding.getPartial()));
}

std::string describe(Value value, ShardingAttr sharding) {
  if (!isa<RankedTensorType>(value.getType()))
    return "in flight";
  return formatShape(getShape(value)) + (sharding ? "\n" + describe(sharding) : "");
}

std::string getTitle(Operation *op) {
  auto getKind = [](RouteAttr route) { return stringifyCollective(route.getKind()); };
  auto summarise = [](Operation *primitive) { return cast<Primitive>(primitive).summarise(); };
  if (auto collective = dyn_cast<CollectiveOp>(op))
    return getKind(collective.getRoute()).str();
  if (auto start = dyn_cast<StartOp>(op))
    return "start " +
           llvm::join(llvm::map_range(start.getRoutes().getAsRange<RouteAttr>(), getKind), ", ");
  if (auto kernel = dyn_cast<KernelOp>(op))
    return llvm::join(llvm::map_range(listPrimitives(kernel), summarise), "\n");
  if (auto loop = dyn_cast<LoopOp>(op))
    return "loop of " + std::to_string(loop.countTrips()) + " trips";
  return isa<Primitive>(op) ? summarise(op) : op->getName().stripDialect().str();
}

class Drawing {
public:
  void add(func::FuncOp function) {
    Mesh mesh = Mesh::of(function);
    auto around = dyn_cast<LoopOp>(function->getParentOp());
    out << "  subgraph cluster" << nodeCount++ << " {\n    label="
        << quote(around ? "body of the " + getTitle(around)
                        : function.getName().str() + (mesh.getOp() ? " on " + mesh.describe() : ""))
        << ";\n";
    runtime::Signature signature = getSignature(function);
    for (auto [argument, input] : llvm::zip(function.getArguments(), signature.inputs))
      nodes[argument] = addNode(input.name, kBoundaryStyle);
    Block &body = function.getBody().front();
    for (Operation &op : body.without_terminator()) {
      auto collective = dyn_cast<CollectiveOp>(op);
      bool communicates = collective ? !collective.isLocal() : isa<StartOp, WaitOp>(op);
      int64_t node = addNode(getTitle(&op), communicates ? kMessageStyle : kOpStyle);
      for (Value operand : op.getOperands())
        addEdge(operand, node, Layouts::getSharding(operand));
      for (Value result : op.getResults())
        nodes[result] = node;
      if (auto loop = dyn_cast<LoopOp>(op))
        add(loop.getGraph());
    }
    for (auto [i, result] : llvm::enumerate(body.getTerminator()->getOperands())) {
      auto sharding = function.getResultAttrOfType<ShardingAttr>(i, kShardingAttr);
      addEdge(result, addNode(signature.outputs[i].name, kBoundaryStyle),
              sharding ? sharding : Layouts::getSharding(result));
    }
    out << "  }\n";
  }

  std::string finish() {
    return "digraph sphere {\n  graph [fontname=Helvetica];\n"
           "  node [fontname=Helvetica, style=filled];\n  edge [fontname=Helvetica, "
           "fontsize=10];\n" +
           text + "}\n";
  }

private:
  static constexpr StringLiteral kBoundaryStyle = "shape=ellipse, fillcolor=lightblue";
  static constexpr StringLiteral kMessageStyle = "shape=hexagon, fillcolor=orange";
  static constexpr StringLiteral kOpStyle = "shape=box, fillcolor=white";

  int64_t addNode(StringRef title, StringRef style) {
    out << "    n" << nodeCount << " [label=" << quote(title) << ", " << style << "];\n";
    return nodeCount++;
  }

  void addEdge(Value value, int64_t to, ShardingAttr sharding) {
    out << "    n" << nodes.at(value) << " -> n" << to
        << " [label=" << quote(describe(value, sharding)) << "];\n";
  }

  std::string text;
  llvm::raw_string_ostream out{text};
  DenseMap<Value, int64_t> nodes;
  int64_t nodeCount = 0;
};

} // namespace

std::string drawGraphs(ModuleOp module) {
  Drawing drawing;
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    drawing.add(function);
  return drawing.finish();
}

} // namespace sphere
