#include "codegen/cpu/transforms/Convolution.h"

using namespace mlir;

namespace sphere::cpu {
namespace {

using Column = SmallVector<ComplexVector>;

/// A transform between two exchanges of the real and the imaginary parts is the inverse one.
ComplexVector exchange(ComplexVector z) { return {z.im, z.re}; }

/// A pass over `length` points, in runs of `span`. Its twiddle factors are every `step`th root.
struct ConvolutionPass {
  void emit(ComplexBuilder &c, Pointer points, bool isInverse) const {
    int64_t count = span / radix;
    int64_t stride = count * c.getPointStride();
    c.b.outline("fft_pass", [&] {
      c.b.loopOver({length / span, count}, [&](const Indices &at) {
        Pointer first = points + (at[0] * span + at[1]) * c.getPointStride();
        auto twiddle = [&](ComplexVector z, int64_t k) {
          return k == 0 ? z : c.mul(z, c.loadConstant(roots, at[1] * (k * step)));
        };
        Column y = c.butterfly(llvm::map_to_vector(llvm::seq(radix), [&](int64_t k) {
          ComplexVector z = c.load(first + k * stride);
          return isInverse ? twiddle(exchange(z), k) : z;
        }));
        for (int64_t k = 0; k < radix; ++k)
          c.store(isInverse ? exchange(y[k]) : twiddle(y[k], k), first + k * stride);
      });
    });
  }

  int64_t length, span, radix;
  Pointer roots;
  int64_t step;
};

} // namespace

void Convolution::emit(Pointer points, Index blocks) const {
  Builder &b = c.b;
  int64_t block = layout.block;
  auto emitOuterPass = [&](bool isInverse) {
    for (int64_t radix = 2; radix <= layout.mostBlocks; ++radix)
      if (llvm::any_of(layout.groups, [&](auto &group) { return group.blocks == radix; }))
        b.when(b.compare(arith::CmpIPredicate::eq, blocks, radix), [&] {
          ConvolutionPass{radix * block, radix * block, radix, roots + layout.findRoots(radix), 1}
              .emit(c, points, isInverse);
        });
  };
  SmallVector<ConvolutionPass> passes;
  int64_t span = block;
  for (int64_t radix : radices.drop_back()) {
    passes.push_back({block, span, radix, roots, block / span});
    span /= radix;
  }

  emitOuterPass(/*isInverse=*/false);
  b.loop(0, blocks, [&](Index number) {
    Pointer own = points + number * (block * c.getPointStride());
    for (const ConvolutionPass &pass : passes)
      pass.emit(c, own, /*isInverse=*/false);
    b.outline("filter", [&] {
      b.loop(0, block / span, [&](Index run) {
        askAhead(number * (block / span) + run);
        Pointer first = own + run * (span * c.getPointStride());
        Column modes = c.butterfly(llvm::map_to_vector(
            llvm::seq(span), [&](int64_t k) { return c.load(first + k * c.getPointStride()); }));
        for (auto [k, mode] : llvm::enumerate(modes))
          mode = exchange(applyFilter(mode, number * block + run * span + int64_t(k)));
        for (auto [k, point] : llvm::enumerate(c.butterfly(modes)))
          c.store(exchange(point), first + int64_t(k) * c.getPointStride());
      });
    });
    for (const ConvolutionPass &pass : llvm::reverse(passes))
      pass.emit(c, own, /*isInverse=*/true);
  });
  emitOuterPass(/*isInverse=*/true);
}

} // namespace sphere::cpu
