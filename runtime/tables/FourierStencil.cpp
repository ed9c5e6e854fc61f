#include "runtime/tables/FourierStencil.h"

#include "runtime/tables/DiscoValues.h"
#include "runtime/tables/Fourier.h"

#include <numbers>

namespace sphere::tables {
namespace {

int64_t countStrips(const DiscoFilter &filter, int64_t stripWidth) {
  return (filter.centres.nlon / 2 + stripWidth) / stripWidth;
}

int64_t countPaddedTerms(const DiscoFilter &filter, int64_t termGroup) {
  return (SpectralTerms(filter).size() + termGroup - 1) / termGroup * termGroup;
}

/// The spectra of the terms on one run. A term is the even or the odd part of a real function, so
/// one complex transform yields two of each: with z = e + i e', its spectrum is E + i E', and with
/// z = o + i o' it is i O - O'. The two kinds are told apart by their symmetry in the mode.
class RunSpectra {
public:
  RunSpectra(const DiscoGeometry &geometry, const SpectralTerms &terms)
      : geometry(geometry), values(computeDiscoValues(geometry)),
        functionCount(std::ssize(terms.real) + std::ssize(terms.imaginaryOnly)),
        length(geometry.getFilter().samples.nlon), transform(length), evenFunctions(terms.real),
        oddFunctions(terms.imaginaryOnly) {
    oddFunctions.insert(oddFunctions.end(), terms.imaginaryToo.begin(), terms.imaginaryToo.end());
    columns = (std::max(std::ssize(evenFunctions), std::ssize(oddFunctions)) + 1) / 2;
  }

  void compute(const DiscoGeometry::Run &run) {
    data.assign(length * columns, 0);
    for (int64_t i = 0; i < run.count; ++i) {
      int64_t column = geometry.getColumn(run, i);
      double *here = getRow(column);
      double *mirrored = getRow((length - column) % length);
      const double *atPoint = &values[(run.offset + i) * functionCount];
      for (size_t e = 0; e < evenFunctions.size(); ++e) {
        here[e] += atPoint[evenFunctions[e]] / 2;
        mirrored[e] += atPoint[evenFunctions[e]] / 2;
      }
      for (size_t o = 0; o < oddFunctions.size() && here != mirrored; ++o) {
        here[o] += atPoint[oddFunctions[o]] / 2;
        mirrored[o] -= atPoint[oddFunctions[o]] / 2;
      }
    }
    transform.run(data);
  }

  /// Writes each term of `mode` at its offset. Imaginary terms are also times `imaginarySign`.
  template <typename T>
  void extract(int64_t mode, double scale, double imaginarySign, T *terms, const int64_t *offset) {
    const double *here = getRow(mode);
    const double *mirrored = getRow(mode == 0 ? 0 : length - mode);
    for (size_t e = 0; e < evenFunctions.size(); ++e)
      terms[*offset++] = T(scale / 2 * (here[e] + mirrored[e]));
    for (size_t o = 0; o < oddFunctions.size(); ++o)
      terms[*offset++] =
          T((o % 2 ? -scale : scale) / 2 * imaginarySign * (here[o ^ 1] - mirrored[o ^ 1]));
  }

private:
  double *getRow(int64_t row) { return reinterpret_cast<double *>(&data[row * columns]); }

  const DiscoGeometry &geometry;
  std::vector<double> values;
  int64_t functionCount;
  int64_t length;
  FourierTransform transform;
  std::vector<int64_t> evenFunctions, oddFunctions;
  int64_t columns;
  std::vector<Complex> data;
};

} // namespace

SpectralTerms::SpectralTerms(const DiscoFilter &filter) {
  // Rounding chooses the bearing of a centre's antipode, which breaks the symmetry.
  bool reachesAntipode = filter.getRadius() > std::numbers::pi - 1e-6;
  int64_t k = 0;
  for (const BasisFunction &function : listFunctions(filter.basis)) {
    Parity parity = reachesAntipode && !function.isotropic ? Parity::Mixed : function.parity;
    (parity == Parity::Odd ? imaginaryOnly : real).push_back(k);
    if (parity == Parity::Mixed)
      imaginaryToo.push_back(k);
    ++k;
  }
}

int64_t getSpectraPerRingPair(const DiscoFilter &filter, int64_t stripWidth, int64_t termGroup) {
  return countStrips(filter, stripWidth) * filter.getStride() *
         countPaddedTerms(filter, termGroup) * stripWidth;
}

template <typename T>
void fillSpectra(const DiscoGeometry &geometry, bool adjoint, int64_t stripWidth, int64_t termGroup,
                 T *table) {
  const DiscoFilter &filter = geometry.getFilter();
  SpectralTerms terms(filter);
  RunSpectra spectra(geometry, terms);
  int64_t length = filter.centres.nlon;
  int64_t aliases = filter.getStride();
  int64_t strips = countStrips(filter, stripWidth);
  int64_t perAlias = countPaddedTerms(filter, termGroup) * stripWidth;
  std::vector<int64_t> offsets(terms.size());
  for (int64_t term = 0; term < terms.size(); ++term)
    offsets[term] = term / termGroup * termGroup * stripWidth + term % termGroup;
  int64_t outputRing = 0;
  for (Interval band : geometry.getBands(adjoint)) {
    for (int64_t i = 0; i < band.size(); ++i) {
      spectra.compute(geometry.getRun(outputRing, band.begin + i, adjoint));
      for (int64_t block = 0; block < strips * aliases; ++block) {
        int64_t strip = block / aliases;
        int64_t alias = block % aliases;
        T *orders = table + ((strip * band.size() + i) * aliases + alias) * perAlias;
        for (int64_t lane = 0; lane < stripWidth; ++lane) {
          int64_t m = strip * stripWidth + lane;
          // An order stands for itself and its mirror image, unless it is its own.
          int copies = int(2 * m <= length) + int(m > 0 && 2 * m < length);
          spectra.extract(copies ? m + alias * length : 0, copies / double(filter.samples.nlon),
                          adjoint ? 1 : -1, orders + lane * termGroup, offsets.data());
        }
      }
    }
    table += strips * band.size() * aliases * perAlias;
    ++outputRing;
  }
}

template void fillSpectra(const DiscoGeometry &, bool, int64_t, int64_t, float *);
template void fillSpectra(const DiscoGeometry &, bool, int64_t, int64_t, double *);

} // namespace sphere::tables
