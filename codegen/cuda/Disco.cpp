#include "codegen/cuda/Product.h"
#include "codegen/cuda/ScalarOps.h"
#include "dialect/analysis/Graph.h"
#include "runtime/tables/DirectStencil.h"
#include "runtime/tables/FourierStencil.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace sphere::cuda {
namespace {

/// Of the 255 registers of a thread, those that its sums may take.
constexpr int64_t kSumRegisters = 80;
constexpr int64_t kMaxThreadFields = 4;
/// The warps of a kernel that only stores features share its table, each with fields of its own.
constexpr int64_t kMostGroups = 4;

/// What a block may have on every GPU of the card's kind.
int64_t getSharedBytes(const Roofline &roofline) {
  return (roofline.hasTensorCores() ? 96 : 64) << 10;
}

class Disco {
public:
  Disco(Spec spec, BandedOp op)
      : spec(std::move(spec)), op(op), element(getElementType(op)),
        functions(op.getFilter().getBasis().getFunctionCount()), planes(op.getFourier() ? 2 : 1),
        rings(getShape(op).end()[-op.getFieldRank()]),
        lanes(op.getFourier() ? getShape(op).back() : op.getFilter().getCentres().getNlon()),
        variants(countVariants(op)), batchShape(getShape(op).take_front(op.getBatchRank())) {}

  GeneratedStep generateAlone() && {
    auto locateField = [&](Function &function, const Index &batch, const Index &k, bool hasK) {
      Point point = function.split(batch, batchShape);
      point.append(hasK ? 1 : 0, k);
      return point;
    };
    int64_t groups = product(batchShape) >= kMostGroups * kMaxThreadFields ? kMostGroups : 1;
    addCommon(product(batchShape), op.getSumming() ? functions : 1, op.getSumming() ? 1 : functions,
              32, groups > 1 ? 2 : 4);
    addInput([&](Function &function, const Index &batch, const Index &channel) {
      return locateField(function, batch, channel, op.getSumming());
    });
    addOutput(op, [&](Function &function, const Index &batch, const Index &row, const Point &at) {
      Point point = locateField(function, batch, row, !op.getSumming());
      point.append(at);
      return point;
    });
    spec.set("kStepChannels", 1);
    spec.addNote("the stencil's " + std::to_string(functions) + " features a channel are stored");
    return finishNarrow(op.getSumming() ? "discoSum" : "discoExpand",
                        countThreadFields(rows, batches), groups);
  }

  /// The batch is every label that is neither a row nor summed, nor on the field.
  GeneratedStep generateMixed(ContractOp mix) && {
    ProductLabels labels(mix);
    ArrayRef<int64_t> fieldLabels = mix.getRhsLabels().take_back(op.getFieldRank());
    for (int64_t label : labels.columns)
      if (!llvm::is_contained(fieldLabels, label))
        labels.batch.push_back(label);
    llvm::sort(labels.batch);
    ArrayRef<int64_t> channelLabels = ArrayRef(labels.depth).drop_back();
    int64_t rowCount = labels.count(labels.rows);
    bool isNarrow = spec.getSchedule().getRoutine() == Routine::Stencil;
    addCommon(labels.count(labels.batch), labels.count(channelLabels), rowCount,
              isNarrow ? 32 : 32 / planes, isNarrow ? 4 : ProductTile(spec).columns / 32);
    addInput([&](Function &function, const Index &batch, const Index &channel) {
      return locate(function, labels, {{batch, labels.batch}, {channel, channelLabels}},
                    mix.getRhsLabels().take_front(op.getBatchRank()));
    });
    addOutput(mix, [&](Function &function, const Index &batch, const Index &row, const Point &at) {
      Point point = locate(function, labels, {{batch, labels.batch}, {row, labels.rows}},
                           countUp(0, getRank(mix)));
      for (auto [label, index] : llvm::zip(fieldLabels, at))
        point[label] = index;
      return point;
    });
    return isNarrow ? finishNarrowMix(mix, labels) : finishWideMix(mix, labels);
  }

  /// A field is an entry of the batch and then one of the samples, which are summed with the
  /// points.
  GeneratedStep generateSummed(OuterSumOp sum) && {
    ProductLabels labels(sum);
    ArrayRef<int64_t> fieldLabels = sum.getRhsLabels().take_back(op.getFieldRank());
    ArrayRef<int64_t> sampleLabels = ArrayRef(labels.depth).drop_back(op.getFieldRank());
    Shape fields = labels.batch;
    llvm::append_range(fields, sampleLabels);
    ArrayRef<int64_t> channelLabels = ArrayRef(labels.columns).drop_back();
    addCommon(labels.count(fields), labels.count(channelLabels), labels.count(labels.rows),
              32 / planes, 1);
    addInput([&](Function &function, const Index &field, const Index &channel) {
      return locate(function, labels, {{field, fields}, {channel, channelLabels}},
                    sum.getRhsLabels().take_front(op.getBatchRank()));
    });
    if (sum.getRhs()) {
      Elements function(spec);
      Index field = function.addIndex("field", batches);
      Index row = function.addIndex("row", rows);
      Points points = addPoint(function, op);
      for (Point &point : points) {
        Point all = locate(function, labels, {{field, fields}, {row, labels.rows}},
                           countUp(0, std::ssize(labels.extents)));
        for (auto [label, index] : llvm::zip(fieldLabels, point))
          all[label] = index;
        point = pick(all, sum.getLhsLabels());
      }
      function.giveValues("lhs", function.read(sum.getLhs(), points));
    }
    addProductOutput(spec, sum, labels, 1);
    spec.set("kSamples", labels.count(sampleLabels));
    return finishSummed(labels, /*isSymmetric=*/!sum.getRhs());
  }

private:
  using InputLocator = function_ref<Point(Function &, const Index &, const Index &)>;
  using OutputLocator =
      function_ref<Point(Function &, const Index &, const Index &, const Point &)>;

  /// The aliases or the phases of a field.
  int64_t countVariants(Value field) {
    return op.getFourier() ? getShape(field).end()[-2] / 2 : getShape(field).back() / lanes;
  }

  /// How many of `available` fields one thread takes, if each has `sums` sums a plane.
  int64_t countThreadFields(int64_t sums, int64_t available) {
    int64_t most = std::clamp<int64_t>(
        kSumRegisters * 4 / (sums * planes * getElementBytes(element)), 1, kMaxThreadFields);
    return divideCeilSigned(available, divideCeilSigned(available, most));
  }

  void addCommon(int64_t batchCount, int64_t channelCount, int64_t rowCount, int64_t laneTile,
                 int64_t ringTile) {
    batches = batchCount;
    channels = channelCount;
    rows = rowCount;
    pointTiles = divideCeilSigned(lanes, laneTile) * variants * divideCeilSigned(rings, ringTile);
    tileRings = ringTile;
    spec.setElement(element);
    spec.set("kBatches", batches);
    spec.set("kChannels", channels);
    spec.set("kRows", rows);
    spec.set("kFunctions", functions);
    spec.set("kPlanes", planes);
    spec.set("kRings", rings);
    spec.set("kVariants", variants);
    spec.set("kInputVariants", countVariants(op.getInput()));
    spec.set("kLanes", lanes);
    spec.set("kTileLanes", laneTile);
    spec.set("kTileRings", ringTile);
    addTables(laneTile);
  }

  void addTables(int64_t stripWidth) {
    tables::DiscoGeometry geometry(op.getTable());
    const std::vector<Interval> &bands = geometry.getBands(op.getAdjoint());
    // A slab is given all rings, and reads only some.
    int64_t inputRings = getShape(op.getInput()).end()[-op.getFieldRank()];
    int64_t readRings = bands.back().end - bands.front().begin;
    if (op.getRings() && readRings > 0)
      spec.setShareRead(std::min(1.0, double(readRings) / double(inputRings)));
    auto getRecipe = [&](tables::StencilPart part) {
      return tables::Recipe{tables::StencilRecipe{part, op.getTable(), op.getAdjoint(),
                                                  op.getFourier() ? stripWidth : 0,
                                                  getWidest(element)},
                            toElementType(element)};
    };
    Shape termFunctions = countUp(0, functions);
    int64_t realTerms = functions;
    if (op.getFourier()) {
      tables::SpectralTerms terms(op.getTable());
      termFunctions = llvm::to_vector(
          llvm::concat<int64_t>(terms.real, terms.imaginaryOnly, terms.imaginaryToo));
      realTerms = std::ssize(terms.real);
      // For each ring, the pairs of rings before it and the first ring of its band.
      Shape starts = {0};
      for (Interval band : bands)
        starts.append({band.begin, starts.back() + band.size()});
      spec.addIntegers("starts", starts, /*areWide=*/true);
    } else {
      spec.addIntegers("starts", tables::getTapStarts(geometry, op.getAdjoint()), /*areWide=*/true);
      spec.addTable("taps", getRecipe(tables::StencilPart::Taps), "int", 4);
    }
    spec.addTable(
        "factors",
        getRecipe(op.getFourier() ? tables::StencilPart::Spectra : tables::StencilPart::TapValues),
        spellType(element), getElementBytes(element));
    spec.set("kTerms", std::ssize(termFunctions));
    spec.set("kRealTerms", realTerms);
    spec.addMember(
        "  static DEVICE int getFunction(int term) {\n    constexpr int kOfTerms[] = {" +
        llvm::formatv("{0:$[, ]}", llvm::make_range(termFunctions.begin(), termFunctions.end()))
            .str() +
        "};\n    return kOfTerms[term];\n  }\n");
  }

  /// Adds the parameters of a point, and returns where each plane is in `field`.
  Points addPoint(Function &function, Value field) {
    Index ring = function.addIndex("ring", getShape(field).end()[-op.getFieldRank()]);
    Index variant = function.addIndex("variant", countVariants(field));
    Index lane = function.addIndex("lane", lanes);
    if (op.getFourier())
      return {{ring, variant * 2, lane}, {ring, variant * 2 + 1, lane}};
    return {{ring, lane * countVariants(field) + variant}};
  }

  void addInput(InputLocator locateField) {
    Elements function(spec);
    Index batch = function.addIndex("batch", batches);
    Index channel = function.addIndex("channel", channels);
    Points points = addPoint(function, op.getInput());
    Point field = locateField(function, batch, channel);
    for (Point &point : points)
      point.insert(point.begin(), field.begin(), field.end());
    function.giveValues("input", function.read(op.getInput(), points));
  }

  void addOutput(Value result, OutputLocator locatePoint) {
    Elements function(spec);
    Index batch = function.addIndex("batch", batches);
    Index row = function.addIndex("row", rows);
    Points points = addPoint(function, op);
    for (Point &point : points)
      point = locatePoint(function, batch, row, point);
    function.takeValues("output", result, points);
  }

  GeneratedStep finishNarrow(StringRef function, int64_t threadBatches, int64_t groups = 1) {
    spec.set("kThreadBatches", threadBatches);
    spec.set("kGroups", groups);
    spec.setResidentBlocks(1);
    spec.addStencilTime(op, 1);
    return std::move(spec).finish("DiscoNarrow.cuh", function,
                                  pointTiles * divideCeilSigned(batches, threadBatches * groups),
                                  32 * tileRings * groups, " in registers");
  }

  GeneratedStep finishNarrowMix(ContractOp mix, const ProductLabels &labels) {
    Elements function(spec);
    Index batch = function.addIndex("batch", batches);
    Index row = function.addIndex("row", rows);
    Index channel = function.addIndex("channel", channels);
    Index depth = channel * functions + function.addIndex("function", functions);
    Point point =
        locate(function, labels, {{batch, labels.batch}, {row, labels.rows}, {depth, labels.depth}},
               mix.getLhsLabels());
    function.giveValues("weight", function.read(mix.getLhs(), point));
    spec.addArithmeticTime(mix.countOperations(), element);
    spec.set("kStepChannels", countThreadFields(functions, channels));
    return finishNarrow("discoNarrow",
                        channels > 1 ? 1 : countThreadFields(functions + rows, batches));
  }

  GeneratedStep finishWideMix(ContractOp mix, const ProductLabels &labels) {
    ProductTile tile(spec);
    spec.setPrecision(mix);
    // This leaves room for f32, which a GPU without tensor cores keeps in place of bf16.
    auto countSharedBytes = [&](int64_t stepChannels) {
      return std::max(roundUp(stepChannels * functions, spec.hasTensorCores() ? 8 : 1) *
                          (tile.rows + tile.columns + 16),
                      tile.countDrainedElements()) *
             getElementBytes(element);
    };
    auto stepChannels = std::min<int64_t>(8, llvm::bit_ceil(uint64_t(channels)));
    while (countSharedBytes(stepChannels) > getSharedBytes(spec.getRoofline()))
      stepChannels /= 2;
    spec.setSharedBytes(countSharedBytes(stepChannels));
    spec.setResidentBlocks(1);
    spec.addStencilTime(op, divideUp(rows, tile.rows));
    spec.addProductTime({batches, rows, rings * variants * lanes * planes, channels * functions},
                        tile.rows, tile.columns);
    int64_t share = stepChannels * tile.columns / planes / tile.getThreads();
    spec.set("kStepChannels", stepChannels);
    spec.set("kThreadChannels", int64_t(llvm::bit_floor(uint64_t(countThreadFields(
                                    functions, std::clamp<int64_t>(share, 1, stepChannels))))));
    spec.set("kDepth", channels * functions);
    tile.addTo(spec);
    addPanel(spec, mix.getLhs(), mix.getLhsLabels(), labels, /*isLhs=*/true,
             stepChannels * functions);
    return std::move(spec).finish(
        "DiscoWide.cuh", "discoWide", pointTiles * batches * divideCeilSigned(rows, tile.rows),
        tile.getThreads(), " in tiles of " + formatShape({tile.rows, tile.columns}));
  }

  GeneratedStep finishSummed(const ProductLabels &labels, bool isSymmetric) {
    ProductTile tile(spec);
    int64_t columnTiles = divideCeilSigned(channels, tile.columns / functions);
    int64_t stepChannels = divideCeilSigned(channels, columnTiles);
    int64_t rowTiles = isSymmetric ? columnTiles : divideCeilSigned(rows, tile.rows);
    spec.setPrecision(listAnchors(spec.getKernel()).back());
    spec.set("kStepChannels", stepChannels);
    spec.set("kThreadChannels",
             std::gcd(stepChannels, std::min<int64_t>(2, countThreadFields(2 * functions, 2))));
    spec.addStencilTime(op, rowTiles);
    spec.addProductTime({labels.count(labels.batch), isSymmetric ? divideUp(rows, 2) : rows,
                         channels * functions, labels.count(labels.depth)},
                        tile.rows, tile.columns);
    spec.set("kParts", labels.count(labels.parts));
    spec.setFlag("kIsSymmetric", isSymmetric);
    tile.addTo(spec);
    return std::move(spec).finish(
        "DiscoOuter.cuh", "discoOuter",
        rowTiles * columnTiles * labels.count(labels.batch) * labels.count(labels.parts),
        tile.getThreads(), " in tiles of " + formatShape({tile.rows, tile.columns}));
  }

  Spec spec;
  BandedOp op;
  Type element;
  int64_t functions, planes, rings, lanes, variants;
  Shape batchShape;
  int64_t batches = 0, channels = 0, rows = 0, pointTiles = 0, tileRings = 0;
};

} // namespace

GeneratedStep generateAround(Spec spec, BandedOp op) {
  Operation *last = listAnchors(spec.getKernel()).back();
  Disco disco(std::move(spec), op);
  if (auto sum = dyn_cast<OuterSumOp>(last))
    return std::move(disco).generateSummed(sum);
  auto mix = dyn_cast<ContractOp>(last);
  return mix ? std::move(disco).generateMixed(mix) : std::move(disco).generateAlone();
}

} // namespace sphere::cuda
