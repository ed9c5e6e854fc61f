// A `Spec` collects the struct that specialises a kernel template: its constants, its buffers and
// the functions that compute elements. It ends as the kernel's source and its launch.

#pragma once

#include "codegen/cuda/Function.h"
#include "codegen/cuda/Generate.h"
#include "passes/algorithms/Roofline.h"
#include "passes/fusion/cuda/KernelForms.h"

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
    bool isTable = false;
  };

  Spec(KernelOp kernel, TargetAttr target);

  [[nodiscard]] KernelOp getKernel() const { return kernel; }
  [[nodiscard]] KernelScheduleAttr getSchedule() const { return getKernel().getScheduleAttr(); }
  [[nodiscard]] Roofline getRoofline() const { return Roofline(target); }
  [[nodiscard]] Buffer getOperand(unsigned number) const { return buffers[number]; }
  [[nodiscard]] Buffer getResult(unsigned number) const {
    return buffers[kernel->getNumOperands() + number];
  }
  /// Adding a name again gives the same buffer.
  Buffer addTable(const std::string &name, const tables::Recipe &recipe, llvm::StringRef type,
                  int64_t elementBytes);
  Buffer addIntegers(const std::string &name, llvm::ArrayRef<int64_t> values, bool areWide);

  /// The type `T` that the template computes in.
  void setElement(mlir::Type element);
  void set(llvm::StringRef name, int64_t value);
  void setFlag(llvm::StringRef name, bool value);
  /// A product says how far its factors may be rounded. Other ops also follow the target up to
  /// tf32.
  void setPrecision(mlir::Operation *anchor);
  [[nodiscard]] bool hasTensorCores() const { return precision != Rounding::Full; }
  /// Gives each block shared memory at its launch, which may be more than a template can declare.
  void setSharedBytes(int64_t bytes);
  /// Predicts the time of the main op of a template that multiplies in tiles.
  void addProductTime(ProductSize size, int64_t tileRows, int64_t tileColumns);
  void addArithmeticTime(double operations, mlir::Type element) {
    generated.step.predictedSeconds += getRoofline().timeArithmetic(operations, element);
  }
  /// Predicts the time of a stencil, which the kernel computes `repeats` times.
  void addStencilTime(BandedOp stencil, int64_t repeats);
  void setShareRead(double share) { generated.shareRead = share; }
  /// The assembler leaves each thread few enough registers for this many blocks on a
  /// multiprocessor.
  void setResidentBlocks(int count) { residents = count; }
  void addMember(const std::string &text) { members += text; }
  void addNote(const std::string &note) { generated.step.notes.push_back(note); }

  /// `function` is a template of `header`.
  GeneratedStep finish(llvm::StringRef header, llvm::StringRef function, int64_t blocks,
                       int64_t threads, const std::string &tiling) &&;

private:
  KernelOp kernel;
  TargetAttr target;
  std::vector<Buffer> buffers;
  std::string constants, members;
  Rounding precision = Rounding::Full;
  std::optional<int> residents;
  GeneratedStep generated;
};

// An op is an `Anchor` if it has an overload here or in Generate.cpp. A stencil's covers the
// product that takes its features.
GeneratedStep generateAround(Spec spec, AttendOp op);
GeneratedStep generateAround(Spec spec, ContractOp op);
GeneratedStep generateAround(Spec spec, GemmOp op);
GeneratedStep generateAround(Spec spec, DftOp op);
GeneratedStep generateAround(Spec spec, OuterSumOp op);
GeneratedStep generateAround(Spec spec, BandedOp op);
GeneratedStep generateAround(Spec spec, WignerOp op);
GeneratedStep generateAround(Spec spec, RingFftOp op);
GeneratedStep generateAround(Spec spec, InterpolateOp op);
GeneratedStep generateAround(Spec spec, MapReduceOp op);

GeneratedStep generateTransposition(Spec spec);

} // namespace sphere::cuda
