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

  /// `axes` is written as in a graph: "polar = 2, azimuth = 2".
  void setMesh(llvm::StringRef axes, mlir::Location location);
  /// `sharding` is what follows the mesh in the attribute: "[{}, {polar}]".
  void shardInput(llvm::StringRef name, llvm::StringRef sharding, mlir::Location location);
  void shardOutput(llvm::StringRef name, llvm::StringRef sharding, mlir::Location location);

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
  mlir::Operation *getReturn() { return &function.getBody().front().back(); }

  Workbench workbench;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  std::vector<mlir::Value> values;
};

} // namespace sphere
