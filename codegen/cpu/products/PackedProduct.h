// A wide matrix product. The sum is cut into blocks. For each, the right factor is packed once and
// stays in the second-level cache. A few rows of the left factor at a time are then packed for the
// first-level cache, and meet all the columns, while the next rows are fetched.

#pragma once

#include "codegen/cpu/products/MicroKernel.h"

namespace sphere::cpu {

class PackedProduct {
public:
  /// A size that may be known only when the kernel runs.
  struct Extent {
    Extent(int64_t most) : count(most), most(most) {}
    Extent(Index count, int64_t most) : count(count), most(most) {}

    Index count;
    int64_t most;
  };
  struct Result {
    /// Returns the first row of a vector of columns.
    std::function<Pointer(Index vector)> locate;
    int64_t rowStride;
    /// Unless this is zero, the products are added to what the result holds.
    Index earlierSums;
  };
  /// Takes one vector of columns from each of some rows of the right factor.
  using Put = llvm::function_ref<void(Index vector, const Values &rows)>;
  /// Calls `put` for each vector of the rows `terms` of the right factor.
  using ReadRows = llvm::function_ref<void(const Indices &terms, Put put)>;

  /// A `depth` that is not a constant must be a positive multiple of two vectors.
  PackedProduct(Builder &b, ProductUnit unit, mlir::Type element, int64_t rows, Extent depth);

  void multiply(const Matrix &lhs, ReadRows rhs, Extent vectors, const Result &result);
  /// For a right factor of which each column runs along the sum, as each row of the left one does.
  /// The rows of the result must be padded to whole vectors.
  void multiplyByTransposed(const Matrix &lhs, const Matrix &rhs, int64_t columns,
                            const Matrix &result, Index earlierSums);

private:
  /// A part of the sum.
  struct Block {
    Index firstWord, words;
  };

  void allocatePanels(int64_t vectors);
  void loopOverBlocks(llvm::function_ref<void(const Block &)> body);
  /// Calls `use` for each vector of words in the block, with the number of its terms.
  void loopOverChunks(const Block &block, llvm::function_ref<void(Index, int64_t)> use);
  /// These two return a vector of words for each part.
  Values readChunk(Pointer first, int64_t terms);
  Values convert(const Values &vectors);
  void storeRhs(Index word, Index vector, const Values &parts);
  void multiplyBlock(const Matrix &lhs, const Block &block, Extent vectors, const Result &result);

  Builder &b;
  ProductUnit unit;
  std::unique_ptr<MicroKernel> kernel;
  mlir::Type element;
  int64_t rows;
  Extent depth;
  int64_t termsOfWord;
  int64_t parts;
  int64_t blockWords = 0;
  Matrix lhsPanel;
  /// A row of this is a panel for the kernel.
  Matrix rhsPanels;
};

} // namespace sphere::cpu
