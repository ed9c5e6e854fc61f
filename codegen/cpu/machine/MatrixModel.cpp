// Each function takes a pointer to each operand of its instruction, and then one to the result.

#include "codegen/cpu/machine/MatrixModel.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

namespace sphere::cpu {
namespace {

constexpr int kWords = 16;
using Words = std::array<uint32_t, kWords>;
using Floats = std::array<float, kWords>;

/// These instructions take subnormal numbers as zero, and give zero for them.
float flush(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : value;
}

float addProduct(float sum, uint32_t lhs, uint32_t rhs, int half) {
  auto take = [&](uint32_t word) { return flush(std::bit_cast<float>(word >> (16 * half) << 16)); };
  return flush(std::fma(take(lhs), take(rhs), flush(sum)));
}

void dotPairs(const Floats *sums, const Words *lhs, const Words *rhs, Floats *result) {
  for (int i = 0; i < kWords; ++i)
    (*result)[i] =
        addProduct(addProduct((*sums)[i], (*lhs)[i], (*rhs)[i], 1), (*lhs)[i], (*rhs)[i], 0);
}

void roundBoth(const Floats *upper, const Floats *lower, uint16_t *result) {
  for (const Floats *half : {lower, upper}) {
    for (float value : *half) {
      auto bits = std::bit_cast<uint32_t>(flush(value));
      *result++ = std::isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
  }
}

struct Tile {
  int rows = 0;
  int words = 0;
  std::array<Words, kWords> data{};
};
thread_local std::array<Tile, 8> tiles;

/// The processor would end the program here too. No input can cause it.
void require(bool condition, const char *rule) {
  if (!condition)
    llvm::reportFatalInternalError(llvm::Twine("a kernel broke a rule of AMX: ") + rule);
}

Tile &getTile(const uint8_t *number) {
  require(*number < tiles.size() && tiles[*number].rows > 0, "a tile must be configured");
  return tiles[*number];
}

void releaseTiles() { tiles = {}; }

void configureTiles(const uint8_t *const *address) {
  const uint8_t *bytes = *address;
  std::array<uint8_t, 64> expected = {1};
  releaseTiles();
  for (size_t i = 0; i < tiles.size(); ++i) {
    tiles[i].words = bytes[16 + 2 * i] / 4;
    tiles[i].rows = bytes[48 + i];
    expected[16 + 2 * i] = 4 * std::min(tiles[i].words, kWords);
    expected[48 + i] = std::min(tiles[i].rows, kWords);
    require((tiles[i].words == 0) == (tiles[i].rows == 0), "a tile has rows and columns, or none");
  }
  require(std::memcmp(bytes, expected.data(), expected.size()) == 0,
          "the palette must be 1, no tile too large, and all other bytes 0");
}

void zeroTile(const uint8_t *number) { getTile(number).data = {}; }

void loadTile(const uint8_t *number, const char *const *address, const int64_t *stride) {
  Tile &tile = getTile(number);
  for (int row = 0; row < tile.rows; ++row)
    std::memcpy(tile.data[row].data(), *address + row * *stride, tile.words * sizeof(uint32_t));
}

void storeTile(const uint8_t *number, char *const *address, const int64_t *stride) {
  Tile &tile = getTile(number);
  for (int row = 0; row < tile.rows; ++row)
    std::memcpy(*address + row * *stride, tile.data[row].data(), tile.words * sizeof(uint32_t));
}

void multiplyTiles(const uint8_t *sumsNumber, const uint8_t *lhsNumber, const uint8_t *rhsNumber) {
  Tile &sums = getTile(sumsNumber);
  const Tile &lhs = getTile(lhsNumber);
  const Tile &rhs = getTile(rhsNumber);
  require(&sums != &lhs && &sums != &rhs && &lhs != &rhs, "a product takes three distinct tiles");
  require(sums.rows == lhs.rows && sums.words == rhs.words && lhs.words == rhs.rows,
          "the shapes of a product must fit");
  for (int row = 0; row < sums.rows; ++row) {
    for (int column = 0; column < sums.words; ++column) {
      std::array<float, 2> halves{};
      for (int i = 0; i < 2 * lhs.words; ++i)
        halves[i % 2] =
            addProduct(halves[i % 2], lhs.data[row][i / 2], rhs.data[i / 2][column], i % 2);
      uint32_t &sum = sums.data[row][column];
      sum = std::bit_cast<uint32_t>(
          flush(flush(std::bit_cast<float>(sum)) + flush(halves[0] + halves[1])));
    }
  }
}

void replaceCall(llvm::CallInst *call, const std::string &name) {
  llvm::IRBuilder<> builder(call);
  llvm::IRBuilder<> entry(&call->getFunction()->getEntryBlock().front());
  llvm::SmallVector<llvm::Value *> places;
  for (llvm::Value *argument : call->args())
    builder.CreateStore(argument, places.emplace_back(entry.CreateAlloca(argument->getType())));
  bool hasResult = !call->getType()->isVoidTy();
  if (hasResult)
    places.push_back(entry.CreateAlloca(call->getType()));
  llvm::SmallVector<llvm::Type *> types(places.size(), builder.getPtrTy());
  builder.CreateCall(call->getModule()->getOrInsertFunction(
                         name, llvm::FunctionType::get(builder.getVoidTy(), types, false)),
                     places);
  if (hasResult)
    call->replaceAllUsesWith(builder.CreateLoad(call->getType(), places.back()));
  call->eraseFromParent();
}

} // namespace

const llvm::StringMap<void *> &getMatrixModel() {
  auto erase = [](auto *function) { return reinterpret_cast<void *>(function); };
  // Never destroyed, since another thread may be compiling at exit.
  static const auto &functions =
      *new llvm::StringMap<void *>{{"model.avx512bf16.dpbf16ps.512", erase(dotPairs)},
                                   {"model.avx512bf16.cvtne2ps2bf16.512", erase(roundBoth)},
                                   {"model.ldtilecfg", erase(configureTiles)},
                                   {"model.tilerelease", erase(releaseTiles)},
                                   {"model.tilezero", erase(zeroTile)},
                                   {"model.tileloadd64", erase(loadTile)},
                                   {"model.tilestored64", erase(storeTile)},
                                   {"model.tdpbf16ps", erase(multiplyTiles)}};
  return functions;
}

void useMatrixModel(llvm::Module &module) {
  for (llvm::StringRef name : getMatrixModel().keys())
    if (llvm::Function *intrinsic = module.getFunction("llvm.x86." + name.split('.').second.str()))
      for (llvm::User *call : llvm::make_early_inc_range(intrinsic->users()))
        replaceCall(llvm::cast<llvm::CallInst>(call), name.str());
}

} // namespace sphere::cpu
