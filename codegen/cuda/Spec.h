// Collects the generated struct that specialises a kernel template, and the launch.

#pragma once

#include "codegen/cuda/Function.h"
#include "codegen/cuda/Generate.h"

#include <numeric>

namespace sphere::cuda {

using llvm::divideCeilSigned;

class Spec {
public:
  /// A parameter of the kernel.
  struct Buffer {
    std::string name;
    std::string type;
    int64_t count;
    /// The elements of its widest access.
    int64_t widest;
  };

  Spec(KernelOp kernel, const Options &options);

  [[nodiscard]] KernelOp getKernel() const { return kernel; }
  [[nodiscard]] Buffer getOperand(unsigned number) const { return buffers[number]; }
  [[nodiscard]] Buffer getResult() const { return buffers[kernel->getNumOperands()]; }
  /// Adding a name again gives the same buffer.
  Buffer addTable(const std::string &name, const tables::Recipe &recipe, llvm::StringRef type,
                  int64_t elementBytes);
  Buffer addIntegers(const std::string &name, llvm::ArrayRef<int64_t> values, bool areWide);

  /// The type `T` that the template computes in.
  void setElement(mlir::Type element);
  void set(llvm::StringRef name, int64_t value);
  void setFlag(llvm::StringRef name, bool value);
  void setPrecision(mlir::Type element);
  [[nodiscard]] bool hasTensorCores() const { return usesTensorCores; }
  void addMember(const std::string &text) { members += text; }
  void addNote(const std::string &note) { generated.step.notes.push_back(note); }

  /// `function` is a template of `header`.
  GeneratedStep finish(llvm::StringRef header, llvm::StringRef function, int64_t blocks,
                       int64_t threads, const std::string &tiling) &&;

private:
  KernelOp kernel;
  const Options &options;
  std::vector<Buffer> buffers;
  std::string constants, members;
  bool usesTensorCores = false;
  GeneratedStep generated;
};

/// The elements of a 128-bit access.
inline int64_t getWidest(mlir::Type element) {
  return element.isFloat() ? 16 / getElementBytes(element) : 4;
}

/// The widest pack that `extent` is a whole number of.
inline int64_t getPackWidth(mlir::Type element, int64_t extent) {
  return std::gcd(getWidest(element), extent);
}

// One for each kind of anchor.
GeneratedStep generateContraction(Spec spec, ContractOp op);
GeneratedStep generateOuterSum(Spec spec, OuterSumOp op);
/// `last` is the stencil itself, or the product that takes its features.
GeneratedStep generateDisco(Spec spec, BandedOp stencil, mlir::Operation *last);
GeneratedStep generateWigner(Spec spec, WignerOp op);
GeneratedStep generateReduction(Spec spec, MapReduceOp op);

} // namespace sphere::cuda
