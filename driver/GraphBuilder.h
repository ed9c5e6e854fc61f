#pragma once

#include "driver/Workbench.h"
#include "runtime/plan/Plan.h"

namespace sphere {

/// A function that grows op by op, and is valid after each. Values are known by number. A failure
/// throws Error and changes nothing.
class GraphBuilder {
public:
  GraphBuilder();

  mlir::MLIRContext *getContext() { return workbench.getContext(); }

  int64_t addInput(llvm::StringRef name, const runtime::TensorInfo &type, mlir::Location location);
  int64_t addConstant(const runtime::TensorInfo &type, const void *data, mlir::Location location);
  int64_t addOp(llvm::StringRef name, llvm::ArrayRef<int64_t> operands, llvm::StringRef attributes,
                mlir::Location location);
  void addOutput(llvm::StringRef name, int64_t value, mlir::Location location);

  /// Copies the function of `callee` into this graph, unless it is there, and returns its results.
  Shape addCall(GraphBuilder &callee, llvm::ArrayRef<int64_t> operands, mlir::Location location);
  /// Ops go into the loop until it ends. Returns a trip's state, and then its entries of `stacks`.
  Shape beginLoop(int64_t trips, llvm::ArrayRef<int64_t> state, llvm::ArrayRef<int64_t> stacks,
                  mlir::Location location);
  /// `yielded` is the next state, and then what is to be stacked. Returns the loop's results.
  Shape endLoop(llvm::ArrayRef<int64_t> yielded, mlir::Location location);
  /// Removes the innermost loop that has not ended.
  void cancelLoop();

  /// `axes` is written as in a graph: "polar = 2, azimuth = 2".
  void setMesh(llvm::StringRef axes, mlir::Location location);
  /// `sharding` is what follows the mesh in the attribute: "[{}, {polar}]".
  void shardInput(llvm::StringRef name, llvm::StringRef sharding, mlir::Location location);
  void shardOutput(llvm::StringRef name, llvm::StringRef sharding, mlir::Location location);

  [[nodiscard]] size_t countOutputs() const { return mlir::func::FuncOp(function).getNumResults(); }
  [[nodiscard]] mlir::Value getValue(int64_t value) const;
  std::string print();

private:
  mlir::RankedTensorType getType(const runtime::TensorInfo &type, mlir::Location location);
  mlir::DictionaryAttr makeName(llvm::StringRef name, llvm::ArrayRef<runtime::TensorInfo> others,
                                mlir::Location location);
  std::pair<unsigned, ShardingAttr> parseSharding(llvm::ArrayRef<runtime::TensorInfo> tensors,
                                                  llvm::StringRef name, llvm::StringRef sharding,
                                                  mlir::Location location);
  mlir::LogicalResult inferType(mlir::Operation *op, mlir::Attribute shape,
                                mlir::Attribute element);
  int64_t append(mlir::OwningOpRef<mlir::Operation *> op);
  Shape addValues(mlir::ValueRange added);
  mlir::Operation *getReturn() { return &function.getBody().front().back(); }
  /// New ops go in front of this.
  mlir::Operation *getEnd() { return loops.empty() ? getReturn() : &loops.back().body->back(); }
  mlir::func::FuncOp import(GraphBuilder &callee, mlir::Location location);
  /// Forgets the innermost loop and the values of its body, and returns its op.
  mlir::Operation *leaveLoop();

  struct OpenLoop {
    mlir::Block *body;
    int64_t trips;
    size_t firstValue;
  };

  Workbench workbench;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  /// A value is null once its loop has ended.
  std::vector<mlir::Value> values;
  std::vector<OpenLoop> loops;
  /// By the text of the graph that each came from.
  llvm::StringMap<mlir::func::FuncOp> callees;
};

} // namespace sphere
