#include "codegen/cpu/transforms/ComplexFft.h"

#include <map>
#include <numeric>

using namespace mlir;

namespace sphere::cpu {

Pointer ComplexBuilder::addConstants(ArrayRef<tables::Complex> values) {
  return b.addConstants({reinterpret_cast<const double *>(values.data()), 2 * values.size()},
                        element);
}

ComplexVector ComplexBuilder::loadConstant(Pointer constants, Index position) {
  Pointer at = constants + position * 2;
  return {b.loadSplat(at), b.loadSplat(at + 1)};
}

void ComplexBuilder::store(ComplexVector z, Pointer at) {
  b.store(z.re, at);
  b.store(z.im, at + b.getLanes());
}

ComplexVector ComplexBuilder::mul(ComplexVector x, ComplexVector y) {
  Value cross = b.neg(b.mul(x.im, y.im));
  return {b.fma(x.re, y.re, cross), b.fma(x.im, y.re, b.mul(x.re, y.im))};
}

ComplexVector ComplexBuilder::fma(ComplexVector x, ComplexVector y, ComplexVector z) {
  Value minusIm = b.neg(x.im);
  return {b.fma(x.re, y.re, b.fma(minusIm, y.im, z.re)),
          b.fma(x.im, y.re, b.fma(x.re, y.im, z.im))};
}

ComplexVector ComplexBuilder::rotate(ComplexVector z, int64_t numerator, int64_t denominator) {
  if (numerator == 0)
    return z;
  if (4 * numerator == denominator)
    return {z.im, b.neg(z.re)};
  tables::Complex root = tables::getRootOfUnity(numerator, denominator);
  return mul(z, {b.splat(element, root.real()), b.splat(element, root.imag())});
}

/// Outputs k and n - k share their sums over the pairs of inputs j and n - j.
SmallVector<ComplexVector> ComplexBuilder::primeButterfly(ArrayRef<ComplexVector> x) {
  int64_t n = std::ssize(x);
  SmallVector<ComplexVector> y(n, x[0]);
  SmallVector<ComplexVector> sums(1);
  SmallVector<ComplexVector> differences(1);
  for (int64_t j = 1; 2 * j < n; ++j) {
    sums.push_back(add(x[j], x[n - j]));
    differences.push_back(sub(x[j], x[n - j]));
    y[0] = add(y[0], sums.back());
  }
  for (int64_t k = 1; 2 * k < n; ++k) {
    ComplexVector even = x[0];
    // The odd part is built divided by its first sine, which the last step multiplies in for free.
    ComplexVector odd = differences[1];
    double firstSine = tables::getRootOfUnity(k, n).imag();
    for (int64_t j = 1; 2 * j < n; ++j) {
      tables::Complex root = tables::getRootOfUnity(j * k, n);
      Value cosine = b.splat(element, root.real());
      even = {b.fma(cosine, sums[j].re, even.re), b.fma(cosine, sums[j].im, even.im)};
      if (j == 1)
        continue;
      Value ratio = b.splat(element, root.imag() / firstSine);
      odd = {b.fma(ratio, differences[j].re, odd.re), b.fma(ratio, differences[j].im, odd.im)};
    }
    Value sine = b.splat(element, firstSine);
    y[k] = {b.fma(b.neg(odd.im), sine, even.re), b.fma(odd.re, sine, even.im)};
    y[n - k] = {b.fma(odd.im, sine, even.re), b.fma(b.neg(odd.re), sine, even.im)};
  }
  return y;
}

/// Splits n into p * q. If those are coprime, Good's index map needs no twiddle factors.
SmallVector<ComplexVector> ComplexBuilder::butterfly(ArrayRef<ComplexVector> x) {
  int64_t n = std::ssize(x);
  if (n == 2)
    return {add(x[0], x[1]), sub(x[0], x[1])};
  int64_t p = 2;
  while (n % p != 0)
    ++p;
  if (p == n)
    return primeButterfly(x);
  if (n > 4 && n % 4 == 0)
    p = 4;
  int64_t q = n / p;
  bool areCoprime = std::gcd(p, q) == 1;

  SmallVector<SmallVector<ComplexVector>> inner(p);
  for (int64_t j = 0; j < q; ++j) {
    auto column = butterfly(llvm::map_to_vector(
        llvm::seq(p), [&](int64_t i) { return x[(i * q + (areCoprime ? j * p : j)) % n]; }));
    for (int64_t k = 0; k < p; ++k)
      inner[k].push_back(areCoprime ? column[k] : rotate(column[k], j * k, n));
  }
  for (SmallVector<ComplexVector> &row : inner)
    row = butterfly(row);
  return llvm::map_to_vector(llvm::seq(n),
                             [&](int64_t k) { return inner[k % p][areCoprime ? k % q : k / p]; });
}

namespace {

/// The fewest passes whose butterflies come near to fitting the registers, as even as possible.
/// The largest is last, since the last pass has no twiddle factors.
Shape chooseRadices(int64_t length, int64_t largest, std::map<int64_t, Shape> &known) {
  if (length == 1 || known.contains(length))
    return known[length];
  auto getCost = [](const Shape &radices) {
    return std::pair(radices.size(), llvm::sum_of(radices));
  };
  Shape best;
  for (int64_t radix = 2; radix <= tables::kLargestButterfly; ++radix) {
    bool isLargePrime = radix % 2 != 0 && radix % 3 != 0;
    if (length % radix != 0 || (radix > largest && !isLargePrime))
      continue;
    Shape radices = chooseRadices(length / radix, largest, known);
    radices.push_back(radix);
    if (best.empty() || getCost(radices) < getCost(best))
      best = radices;
  }
  llvm::sort(best);
  return known[length] = best;
}

/// One pass of decimation in frequency over blocks of `blockLength` points.
void emitPass(ComplexBuilder &c, Pointer points, int64_t length, int64_t blockLength, int64_t radix,
              function_ref<void(Index butterfly)> askAhead) {
  int64_t count = blockLength / radix;
  int64_t stride = count * c.getPointStride();
  std::vector<tables::Complex> roots;
  for (int64_t j = 0; j < count; ++j)
    for (int64_t k = 1; k < radix; ++k)
      roots.push_back(tables::getRootOfUnity(j * k, blockLength));
  c.b.loopOver({length / blockLength, count}, [&](const Indices &at) {
    Pointer first = points + (at[0] * blockLength + at[1]) * c.getPointStride();
    askAhead(at[0] * count + at[1]);
    auto y = c.butterfly(llvm::map_to_vector(
        llvm::seq(radix), [&](int64_t k) { return c.load(first + k * stride); }));
    Pointer twiddles = count > 1 ? c.addConstants(roots) + at[1] * (2 * (radix - 1)) : Pointer();
    for (int64_t k = 0; k < radix; ++k)
      c.store(k > 0 && count > 1 ? c.mul(y[k], c.loadConstant(twiddles, k - 1)) : y[k],
              first + k * stride);
  });
}

std::vector<int64_t> emitPasses(ComplexBuilder &c, Pointer points, int64_t length,
                                ArrayRef<Lookahead> ahead = {}) {
  int64_t blockLength = length;
  std::vector<int64_t> radices = cpu::chooseRadices(length, c.b.getTarget());
  int64_t passes = 0;
  for (int64_t radix : radices) {
    auto askAhead = [&](Index butterfly) {
      for (const Lookahead &range : ahead) {
        int64_t part = roundUp(divideUp(range.count, std::ssize(radices)), c.b.getLanes());
        int64_t share = roundUp(divideUp(part, length / radix), c.b.getLanes());
        range.ask(c.b, c.b.minimum(butterfly * share, part - share) + passes * part, share);
      }
    };
    c.b.outline("fft_pass", [&] { emitPass(c, points, length, blockLength, radix, askAhead); });
    ++passes;
    blockLength /= radix;
  }
  return tables::findFrequencies(radices);
}

/// to[i] = from[sources[i]] * factors[i].
void emitScaledCopy(ComplexBuilder &c, Pointer from, ArrayRef<int64_t> sources,
                    ArrayRef<tables::Complex> factors, Pointer to) {
  c.b.loop(0, std::ssize(factors), [&](Index i) {
    ComplexVector z = c.load(from + c.b.lookUp(sources, i) * c.getPointStride());
    ComplexVector factor = c.loadConstant(c.addConstants(factors), i);
    c.store(c.mul(z, factor), to + i * c.getPointStride());
  });
}

void emitBluestein(ComplexBuilder &c, Pointer points, int64_t length) {
  tables::Chirp chirp(length);
  int64_t padded = std::ssize(chirp.filter);
  Pointer first = c.allocatePoints(padded);
  Pointer second = c.allocatePoints(padded);
  emitScaledCopy(c, points, countUp(0, length), chirp.chirp, first);
  c.b.loop(length, padded, [&](Index i) { c.store(c.getZero(), first + i * c.getPointStride()); });
  emitScaledCopy(c, first, emitPasses(c, first, padded), chirp.filter, second);
  // The inverse transform is the forward one, read backwards.
  std::vector<int64_t> positions = emitPasses(c, second, padded);
  std::reverse(positions.begin() + 1, positions.end());
  emitScaledCopy(c, second, positions, chirp.chirp, points);
}

} // namespace

std::vector<int64_t> chooseRadices(int64_t length, TargetAttr target) {
  std::map<int64_t, Shape> known;
  return ArrayRef(chooseRadices(length, target.getVectorRegisters() / 2 + 2, known)).vec();
}

std::vector<int64_t> emitComplexFft(ComplexBuilder &c, Pointer points, int64_t length,
                                    ArrayRef<Lookahead> ahead) {
  if (tables::hasOnlySmallFactors(length))
    return emitPasses(c, points, length, ahead);
  emitBluestein(c, points, length);
  return ArrayRef(countUp(0, length)).vec();
}

} // namespace sphere::cpu
