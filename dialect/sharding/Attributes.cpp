// The syntax of meshes and shardings.

#include "dialect/ir/Dialect.h"

#include "mlir/IR/Builders.h"

using namespace mlir;

namespace sphere {
namespace {

using Delimiter = AsmParser::Delimiter;

ParseResult parseName(AsmParser &parser, SmallVectorImpl<StringAttr> &names) {
  StringRef name;
  if (parser.parseKeyword(&name))
    return failure();
  names.push_back(parser.getBuilder().getStringAttr(name));
  return success();
}

void printNames(AsmPrinter &printer, ArrayRef<StringAttr> names) {
  llvm::interleaveComma(names, printer, [&](StringAttr name) { printer << name.getValue(); });
}

ParseResult parseNumbers(AsmParser &parser, SmallVectorImpl<DenseI64ArrayAttr> &lists) {
  lists.push_back(dyn_cast_or_null<DenseI64ArrayAttr>(DenseI64ArrayAttr::parse(parser, {})));
  return success(bool(lists.back()));
}

void printLists(AsmPrinter &printer, ArrayRef<DenseI64ArrayAttr> lists) {
  llvm::interleaveComma(lists, printer, [&](DenseI64ArrayAttr list) { list.print(printer); });
}

/// What follows `at`: `[0, 3, 9]` or `[[0, 5], [3, 9]]`.
ParseResult parseShards(AsmParser &parser, Shape &boundaries,
                        SmallVectorImpl<DenseI64ArrayAttr> &held) {
  return parser.parseLSquare() || parser.parseCommaSeparatedList([&]() -> ParseResult {
    int64_t boundary = 0;
    if (OptionalParseResult parsed =
            held.empty() ? parser.parseOptionalInteger(boundary) : std::nullopt;
        parsed.has_value()) {
      boundaries.push_back(boundary);
      return *parsed;
    }
    if (!boundaries.empty())
      return parser.emitError(parser.getCurrentLocation(), "expected a boundary");
    return parseNumbers(parser, held);
  }) || parser.parseRSquare()
             ? failure()
             : success();
}

/// `{polar, azimuth}`, or with `by work`, or `at` and the shards, before the closing brace.
ParseResult parseSplit(AsmParser &parser, SmallVectorImpl<SplitAttr> &splits) {
  SmallVector<StringAttr> axes;
  Shape boundaries;
  SmallVector<DenseI64ArrayAttr> held;
  bool byWork = false;
  if (parser.parseLBrace())
    return failure();
  if (failed(parser.parseOptionalRBrace())) {
    bool startsWithAt = succeeded(parser.parseOptionalKeyword("at"));
    if (!startsWithAt && parser.parseCommaSeparatedList([&] { return parseName(parser, axes); }))
      return failure();
    if (startsWithAt || succeeded(parser.parseOptionalKeyword("at"))) {
      if (parseShards(parser, boundaries, held))
        return failure();
    } else if (succeeded(parser.parseOptionalKeyword("by"))) {
      if (parser.parseKeyword("work"))
        return failure();
      byWork = true;
    }
    if (parser.parseRBrace())
      return failure();
  }
  splits.push_back(SplitAttr::get(parser.getContext(), axes, boundaries, held, byWork));
  return success();
}

/// What follows `partial`: `{polar}`, or internally `max {polar}`.
ParseResult parsePartial(AsmParser &parser, Reduction &reduction,
                         SmallVectorImpl<StringAttr> &axes) {
  if (StringRef kind; succeeded(parser.parseOptionalKeyword(&kind, {"product", "max", "min"})))
    reduction = *symbolizeReduction(kind);
  return parser.parseCommaSeparatedList(Delimiter::Braces, [&] { return parseName(parser, axes); });
}

} // namespace

Attribute MeshAxesAttr::parse(AsmParser &parser, Type) {
  SMLoc location = parser.getCurrentLocation();
  SmallVector<StringAttr> names;
  Shape sizes;
  if (parser.parseCommaSeparatedList(Delimiter::LessGreater, [&] {
        return failure(parseName(parser, names) || parser.parseEqual() ||
                       parser.parseInteger(sizes.emplace_back()));
      }))
    return {};
  return parser.getChecked<MeshAxesAttr>(location, parser.getContext(), ArrayRef(names),
                                         ArrayRef(sizes));
}

void MeshAxesAttr::print(AsmPrinter &printer) const {
  printer << "<";
  llvm::interleaveComma(llvm::zip(getNames(), getSizes()), printer, [&](auto axis) {
    printer << std::get<0>(axis).getValue() << " = " << std::get<1>(axis);
  });
  printer << ">";
}

LogicalResult MeshAxesAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                   ArrayRef<StringAttr> names, ArrayRef<int64_t> sizes) {
  if (names.empty() || std::ssize(names) > kMaxMeshAxes)
    return emitError() << "expects a mesh of 1 to " << kMaxMeshAxes << " axes";
  int64_t ranks = 1;
  for (auto [name, size] : llvm::zip(names, sizes)) {
    if (name == "at")
      return emitError() << "'at' cannot name a mesh axis, since it introduces boundaries";
    if (llvm::count(names, name) > 1)
      return emitError() << "the mesh has two axes named " << name;
    if (size < 1)
      return emitError() << "expects a positive size for mesh axis " << name << ", but got "
                         << size;
    if (size > kMaxRanks / ranks)
      return emitError() << "the mesh is past the limit of " << kMaxRanks << " ranks";
    ranks *= size;
  }
  return success();
}

Attribute SplitAttr::parse(AsmParser &parser, Type) {
  SmallVector<SplitAttr> splits;
  if (parser.parseLess() || parseSplit(parser, splits) || parser.parseGreater())
    return {};
  return splits.front();
}

static void printSplit(AsmPrinter &printer, SplitAttr split) {
  printer << "{";
  printNames(printer, split.getAxes());
  if (!split.getBoundaries().empty() || !split.getHeld().empty()) {
    printer << (split.getAxes().empty() ? "at [" : " at [");
    llvm::interleaveComma(split.getBoundaries(), printer);
    printLists(printer, split.getHeld());
    printer << "]";
  }
  printer << (split.getByWork() ? " by work}" : "}");
}

void SplitAttr::print(AsmPrinter &printer) const {
  printer << "<";
  printSplit(printer, *this);
  printer << ">";
}

Attribute ShardingAttr::parse(AsmParser &parser, Type) {
  StringAttr mesh;
  SmallVector<SplitAttr> splits;
  SmallVector<StringAttr> partial;
  Reduction reduction = Reduction::Sum;
  if (parser.parseLess() || parser.parseSymbolName(mesh) || parser.parseComma() ||
      parser.parseCommaSeparatedList(Delimiter::Square, [&] { return parseSplit(parser, splits); }))
    return {};
  SmallVector<DenseI64ArrayAttr> patches;
  if (succeeded(parser.parseOptionalKeyword("patches")) &&
      parser.parseCommaSeparatedList(Delimiter::Square,
                                     [&] { return parseNumbers(parser, patches); }))
    return {};
  if (succeeded(parser.parseOptionalComma()) &&
      (parser.parseKeyword("partial") || parsePartial(parser, reduction, partial)))
    return {};
  if (parser.parseGreater())
    return {};
  return get(parser.getContext(), FlatSymbolRefAttr::get(mesh), splits, partial, reduction,
             patches);
}

void ShardingAttr::print(AsmPrinter &printer) const {
  printer << "<" << getMesh() << ", [";
  llvm::interleaveComma(getSplits(), printer, [&](SplitAttr split) { printSplit(printer, split); });
  printer << "]";
  if (!getPatches().empty()) {
    printer << " patches [";
    printLists(printer, getPatches());
    printer << "]";
  }
  if (!getPartial().empty()) {
    printer << ", partial ";
    if (getReduction() != Reduction::Sum)
      printer << stringifyReduction(getReduction()) << " ";
    printer << "{";
    printNames(printer, getPartial());
    printer << "}";
  }
  printer << ">";
}

} // namespace sphere
