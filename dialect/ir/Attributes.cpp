#include "dialect/ir/Dialect.h"
#include "runtime/Spelling.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Base64.h"

using namespace mlir;

namespace sphere::tables {

// NOLINTNEXTLINE(readability-identifier-naming): LLVM looks for this name.
static llvm::hash_code hash_value(const Grid &grid) {
  return llvm::hash_combine(grid.kind, grid.nlat, grid.nlon, ArrayRef(grid.lengths));
}

} // namespace sphere::tables

#include "dialect/Enums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialect/Attributes.cpp.inc"

namespace sphere {

using EmitError = function_ref<InFlightDiagnostic()>;

void SphereDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialect/Attributes.cpp.inc"
      >();
}

/// `<name,` where the name is one of `names`.
template <typename Enum>
static ParseResult parseKind(AsmParser &parser, StringRef what, ArrayRef<std::string_view> names,
                             Enum &kind) {
  if (parser.parseLess())
    return failure();
  SMLoc location = parser.getCurrentLocation();
  std::string name;
  if (parser.parseKeywordOrString(&name))
    return failure();
  const auto *found = llvm::find(names, name);
  if (found == names.end())
    return parser.emitError(location) << "unknown " << what << " '" << name << "'; expected one of "
                                      << llvm::join(names, ", ") << suggest(name, names);
  kind = Enum(found - names.begin());
  return parser.parseComma();
}

static ParseResult parseExtents(AsmParser &parser, Shape &extents) {
  return failure(parser.parseDimensionList(extents, /*allowDynamic=*/false,
                                           /*withTrailingX=*/false) ||
                 parser.parseGreater());
}

/// What follows the kind of a grid, up to a first longitude.
static ParseResult parseRings(AsmParser &parser, tables::Grid &grid) {
  SMLoc location = parser.getCurrentLocation();
  Shape extents;
  if (grid.kind == tables::GridKind::ReducedGauss) {
    if (parser.parseCommaSeparatedList(
            AsmParser::Delimiter::Square,
            [&] { return parser.parseInteger(extents.emplace_back()); },
            " around the lengths of the rings"))
      return failure();
    grid = tables::Grid::ofLengths(ArrayRef(extents).vec());
    return success();
  }
  if (parser.parseDimensionList(extents, /*allowDynamic=*/false, /*withTrailingX=*/false))
    return failure();
  if (std::ssize(extents) != grid.getRank())
    return parser.emitError(location, grid.isRectangular()
                                          ? "expects a grid size of the form 'rings x longitudes'"
                                          : "expects one number as the size of this kind of grid");
  grid = grid.isRectangular() ? tables::Grid{grid.kind, extents[0], extents[1]}
                              : tables::Grid::ofResolution(grid.kind, extents[0]);
  return success();
}

/// MLIR's own parser wants a decimal point.
static ParseResult parseDegrees(AsmParser &parser, double &degrees) {
  SMLoc location = parser.getCurrentLocation();
  Attribute number;
  if (parser.parseAttribute(number))
    return failure();
  if (auto whole = dyn_cast<IntegerAttr>(number))
    degrees = whole.getValue().signedRoundToDouble();
  else if (auto real = dyn_cast<FloatAttr>(number))
    degrees = real.getValueAsDouble() + 0.0;
  else
    return parser.emitError(location, "expects a number of degrees");
  return success();
}

Attribute GridAttr::parse(AsmParser &parser, Type) {
  SMLoc location = parser.getCurrentLocation();
  tables::Grid grid{};
  if (parseKind(parser, "grid", tables::kGridKindNames, grid.kind) || parseRings(parser, grid))
    return {};
  if (succeeded(parser.parseOptionalComma()) &&
      (parser.parseKeyword("first_longitude") ||
       parseDegrees(parser, grid.firstLongitude.emplace())))
    return {};
  return parser.parseGreater() ? GridAttr()
                               : parser.getChecked<GridAttr>(location, parser.getContext(), grid);
}

void GridAttr::print(AsmPrinter &printer) const { printer.getStream() << getValue().spell(); }

LogicalResult
GridAttr::verify(EmitError emitError,
                 tables::Grid grid) { // NOLINT(performance-unnecessary-value-param): generated.
  std::string fault = tables::findFault(grid);
  return fault.empty() ? success() : emitError() << fault;
}

LogicalResult verifyAligned(EmitError emitError, GridAttr a, GridAttr b) {
  for (GridAttr grid : {a, b})
    if (!grid.isRectangular())
      return emitError() << "needs rings of one length, but got a grid of the kind "
                         << tables::kGridKindNames[size_t(grid.getKind())]
                         << "; use sphere.resample to go onto a rectangular grid first";
  double first = a.getValue().getFirstLongitude();
  double second = b.getValue().getFirstLongitude();
  if (std::remainder(first - second, 360) != 0)
    return emitError() << "needs two grids with the same first longitude, but got " << a << " and "
                       << b << "; use sphere.resample to shift the field";
  return success();
}

/// `K, "bytes">`, where the bytes are doubles in base 64.
static Attribute parseSamples(AsmParser &parser, SMLoc location) {
  int64_t functions = 0;
  std::vector<char> bytes;
  if (parser.parseInteger(functions) || parser.parseComma() || parser.parseBase64Bytes(&bytes) ||
      parser.parseGreater())
    return {};
  std::vector<double> values(bytes.size() / sizeof(double));
  std::copy_n(bytes.data(), values.size() * sizeof(double),
              reinterpret_cast<char *>(values.data()));
  return parser.getChecked<BasisAttr>(location, parser.getContext(), tables::BasisKind::Sampled,
                                      functions, int64_t(1),
                                      tables::BasisSamples(std::move(values)));
}

Attribute BasisAttr::parse(AsmParser &parser, Type) {
  SMLoc location = parser.getCurrentLocation();
  tables::BasisKind kind{};
  Shape extents;
  if (parseKind(parser, "basis", tables::kBasisKindNames, kind))
    return {};
  if (kind == tables::BasisKind::Sampled)
    return parseSamples(parser, location);
  if (parseExtents(parser, extents))
    return {};
  if (extents.empty() || extents.size() > 2) {
    parser.emitError(location, "expects a basis shape of one or two extents");
    return {};
  }
  if (kind == tables::BasisKind::Zernike ||
      (kind == tables::BasisKind::PiecewiseLinear && extents.size() == 1))
    extents = {extents.front(), 1};
  return parser.getChecked<BasisAttr>(location, parser.getContext(), kind, extents.front(),
                                      extents.back(), tables::BasisSamples());
}

void BasisAttr::print(AsmPrinter &printer) const {
  printer.getStream() << "<" << tables::kBasisKindNames[size_t(getKind())] << ", " << getFirst();
  tables::BasisSamples held = getSamples();
  std::span<const double> samples = held.get();
  if (getKind() == tables::BasisKind::Sampled)
    printer.getStream() << ", \""
                        << llvm::encodeBase64(
                               StringRef(reinterpret_cast<const char *>(samples.data()),
                                         samples.size_bytes()))
                        << '"';
  else if (getKind() != tables::BasisKind::Zernike)
    printer << " x " << getSecond();
  printer << ">";
}

LogicalResult BasisAttr::verify(
    EmitError emitError, tables::BasisKind kind, int64_t first, int64_t second,
    tables::BasisSamples samples) { // NOLINT(performance-unnecessary-value-param): generated.
  if (kind == tables::BasisKind::Sampled) {
    constexpr int64_t kMaxFunctions = tables::kMaxBasisExtent * tables::kMaxBasisExtent;
    if (first < 1 || first > std::min<int64_t>(kMaxFunctions, std::ssize(samples.get())) ||
        llvm::any_of(samples.get(), [](double sample) { return std::isinf(sample); }))
      return emitError() << "expects the samples of 1 to " << kMaxFunctions
                         << " functions, none of them infinite";
    return success();
  }
  // A Bessel basis of order 0 is isotropic, not empty.
  int64_t leastSecond = kind == tables::BasisKind::FourierBessel ? 0 : 1;
  if (first < 1 || second < leastSecond || std::max(first, second) > tables::kMaxBasisExtent)
    return emitError() << "expects basis extents from 1 to " << tables::kMaxBasisExtent
                       << ", but got " << first << " x " << second;
  return success();
}

int64_t BasisAttr::getFunctionCount() const {
  return std::ssize(tables::listFunctions(getValue()));
}

static LogicalResult verifyCutoff(EmitError emitError, double radians) {
  if (!std::isfinite(radians) || radians <= 0)
    return emitError() << "expects a positive, finite cutoff, but got " << radians;
  return success();
}

static LogicalResult verifyRingPairs(EmitError emitError, int64_t pairs) {
  if (pairs > tables::kMaxRingPairs)
    return emitError() << "the cutoff couples " << pairs << " pairs of rings, but the limit is "
                       << tables::kMaxRingPairs << "; use a smaller cutoff or coarser grids";
  return success();
}

LogicalResult PairsAttr::verify(EmitError emitError, GridAttr queries, GridAttr keys,
                                FloatAttr cutoff) {
  if (failed(verifyAligned(emitError, keys, queries)))
    return failure();
  if (!cutoff)
    return success();
  if (failed(verifyCutoff(emitError, cutoff.getValueAsDouble())))
    return failure();
  if (keys.getNlon() % queries.getNlon() != 0 && queries.getNlon() % keys.getNlon() != 0)
    return emitError() << "expects the longitudes of one grid to be a whole multiple of those of "
                       << "the other, but the keys have " << keys.getNlon() << " and the queries "
                       << queries.getNlon();
  tables::Pairing pairing{queries.getValue(), keys.getValue(), cutoff.getValueAsDouble()};
  return verifyRingPairs(emitError, tables::countRingPairs(pairing.getCap()));
}

tables::Pairing PairsAttr::getValue(bool exchanged) const {
  return {(exchanged ? getKeys() : getQueries()).getValue(),
          (exchanged ? getQueries() : getKeys()).getValue(),
          getCutoff() ? std::optional(getCutoff().getValueAsDouble()) : std::nullopt, exchanged};
}

LogicalResult FilterAttr::verify(EmitError emitError, GridAttr centres, GridAttr samples,
                                 BasisAttr basis, Norm, FloatAttr cutoff, Rules, bool transposed,
                                 GridAttr through) {
  double radians = cutoff.getValueAsDouble();
  if (failed(verifyAligned(emitError, samples, centres)) ||
      failed(verifyAligned(emitError, through ? through : samples, samples)) ||
      failed(verifyCutoff(emitError, radians)))
    return failure();
  if (samples.getNlon() % centres.getNlon() != 0)
    return emitError() << "expects the " << samples.getNlon() << " longitudes of the "
                       << (transposed ? "output" : "input")
                       << " grid to be a whole multiple of the " << centres.getNlon() << " of the "
                       << (transposed ? "input" : "output") << " grid";
  if (through && (!transposed || through.getNlon() % samples.getNlon() != 0))
    return emitError() << "cannot be composed with a resampling to " << through;
  tables::DiscoFilter filter{
      centres.getValue(), samples.getValue(), basis.getValue(), {}, radians, false, false};
  if (through)
    filter.through = through.getValue();
  tables::DiscoFilter evaluated = through ? filter.getConvolution() : filter;
  int64_t pairs = std::max(tables::countRingPairs(filter), tables::countRingPairs(evaluated));
  if (failed(verifyRingPairs(emitError, pairs)))
    return failure();
  if (basis.getKind() == tables::BasisKind::Sampled &&
      std::ssize(filter.basis.samples.get()) !=
          (1 + tables::DiscoGeometry(evaluated).getPointCount()) * basis.getFirst())
    return emitError() << "the basis was sampled for other grids or another cutoff";
  return success();
}

tables::DiscoFilter FilterAttr::getValue() const {
  static_assert(int(Norm::Geometric) == int(tables::DiscoNorm::Geometric));
  tables::DiscoFilter filter{getCentres().getValue(),
                             getSamples().getValue(),
                             getBasis().getValue(),
                             tables::DiscoNorm(getNorm()),
                             getCutoff().getValueAsDouble(),
                             getRules() == Rules::V08,
                             getTransposed()};
  if (getThrough())
    filter.through = getThrough().getValue();
  return filter;
}

RunsAttr RunsAttr::get(MLIRContext *context, const IndexRuns &runs, std::optional<int64_t> shift) {
  Shape triples;
  for (const IndexRun &run : runs.get())
    triples.append({run.start, run.step, run.count});
  return get(context, DenseI64ArrayAttr::get(context, triples), shift);
}

LogicalResult RunsAttr::verify(EmitError emitError, DenseI64ArrayAttr triples,
                               std::optional<int64_t> shift) {
  auto isSmall = [](int64_t number) { return number >= -kMaxElements && number <= kMaxElements; };
  if (triples.size() % 3 != 0 || !llvm::all_of(triples.asArrayRef(), isSmall) ||
      !isSmall(shift.value_or(0)))
    return emitError() << "expects a start, a step and a count for each run, within 2^44";
  return success();
}

Attribute ProfileAttr::parse(AsmParser &parser, Type) {
  tables::Profile profile{};
  GridAttr from;
  GridAttr to;
  if (parseKind(parser, "profile", tables::kProfileNames, profile) ||
      parser.parseCustomAttributeWithFallback(from) || parser.parseKeyword("to") ||
      parser.parseCustomAttributeWithFallback(to) || parser.parseGreater())
    return {};
  return get(parser.getContext(), profile, from, to);
}

void ProfileAttr::print(AsmPrinter &printer) const {
  printer.getStream() << "<" << tables::kProfileNames[size_t(getProfile())] << ", ";
  getFrom().print(printer);
  printer << " to ";
  getTo().print(printer);
  printer << ">";
}

} // namespace sphere
