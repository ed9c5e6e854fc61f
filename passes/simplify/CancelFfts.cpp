#include "passes/simplify/CancelFfts.h"

#include "passes/decompose/SpectralBuilder.h"

using namespace mlir;

namespace sphere {
namespace {

/// fft(adjoint fft(S)) -> N/2 S, and N Re S at the orders 0 and N/2, where a real signal has no
/// imaginary part. Modes past N/2, which a forward transform with aliases has, are mirror images.
struct CancelFfts final : OpRewritePattern<FftOp> {
  using Base::Base;
  LogicalResult matchAndRewrite(FftOp forward, PatternRewriter &rewriter) const override {
    Value signal = forward.getInput();
    if (auto reshape = signal.getDefiningOp<ReshapeOp>(); reshape && reshape->hasOneUse())
      signal = reshape.getInput();
    auto inverse = signal.getDefiningOp<FftOp>();
    if (forward.getAdjoint() || !inverse || !inverse.getAdjoint() ||
        getShape(signal).back() != getShape(forward.getInput()).back())
      return rewriter.notifyMatchFailure(forward, "it does not transform the rings of an inverse");
    if (!inverse->hasOneUse())
      return rewriter.notifyMatchFailure(forward, "the signal is needed anyway");

    PrimitiveBuilder builder(forward);
    builder.setListener(rewriter.getListener());
    Shape shape(getShape(forward).drop_back(2));
    llvm::append_range(shape, getShape(inverse.getInput()).take_back(2));
    Value spectrum = builder.reshape(inverse.getInput(), shape);
    int64_t points = getShape(signal).back();
    Value modes = foldAliases(builder, spectrum, points);
    SmallVector<Value> aliases;
    int64_t aliasCount = getShape(forward).end()[-2] / 2;
    for (int64_t alias = 0; alias < aliasCount; ++alias)
      aliases.push_back(readModes(builder, modes, points, alias * (points / aliasCount),
                                  getShape(forward).back()));
    rewriter.replaceOp(forward, SpectralBuilder(builder).concat(aliases, -2));
    return success();
  }

  /// The spectrum with one alias that gives the same signal.
  static Value foldAliases(PrimitiveBuilder &builder, Value spectrum, int64_t points) {
    SpectralBuilder spectral(builder);
    int64_t aliases = getShape(spectrum).end()[-2] / 2;
    int64_t orders = getShape(spectrum).back();
    if (aliases == 1)
      return spectrum;
    Value sum;
    for (int64_t alias = 0; alias < aliases; ++alias) {
      int64_t first = alias * (points / aliases);
      Value planes = spectral.window(spectrum, -2, {2 * alias, 2 * alias + 2});
      int64_t direct = std::clamp<int64_t>(points / 2 + 1 - first, 0, orders);
      auto addAt = [&](Value part, int64_t mode) {
        part = spectral.window(part, -1, {-mode, points / 2 + 1 - mode});
        sum = sum ? spectral.add(sum, part) : part;
      };
      if (direct > 0)
        addAt(spectral.window(planes, -1, {0, direct}), first);
      if (direct < orders)
        addAt(spectral.conjugate(spectral.reverse(planes, -1, orders - 1, orders - direct)),
              points - first - orders + 1);
    }
    return sum;
  }

  /// The modes `first`, `first` + 1, ... of the signal's transform.
  static Value readModes(PrimitiveBuilder &builder, Value spectrum, int64_t points, int64_t first,
                         int64_t count) {
    IndexRuns runs;
    std::vector<double> factors(2 * count);
    for (int64_t i = 0; i < count; ++i) {
      int64_t mode = std::min(first + i, points - first - i);
      runs.append({mode < getShape(spectrum).back() ? mode : IndexRun::kFill, 1, 1});
      bool isReal = mode == 0 || 2 * mode == points;
      factors[i] = double(points) / (isReal ? 1 : 2);
      factors[count + i] = isReal ? 0 : (mode == first + i ? factors[i] : -factors[i]);
    }
    int64_t last = getRank(spectrum) - 1;
    Type element = getElementType(spectrum);
    Value picked = builder.gather(spectrum, last, runs, /*shift=*/0);
    Labelled scales{builder.constant({2, count}, element, factors), {last - 1, last}};
    // What is dropped may hold anything, so it is not merely multiplied by zero.
    return builder.map(getShape(picked), {Labelled::inOrder(picked), scales}, [&](ValueRange x) {
      Value zero = builder.scalar(element, 0);
      Value isDropped = arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ, x[1], zero);
      return arith::SelectOp::create(builder, isDropped, zero,
                                     arith::MulFOp::create(builder, x[0], x[1]));
    });
  }
};

} // namespace

void addFftCancellation(RewritePatternSet &patterns) {
  patterns.add<CancelFfts>(patterns.getContext());
}

} // namespace sphere
