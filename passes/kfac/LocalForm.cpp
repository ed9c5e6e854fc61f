// These layers apply one matrix, for each group of channels, at every point. The ops `kfac_factor`
// and `kfac_disco_factor` give their factors.

#include "dialect/model/Triangles.h"
#include "passes/kfac/LayerBuilder.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace sphere::kfac {
namespace {

class LocalForm final : public LayerForm {
public:
  explicit LocalForm(Operation *layer) {
    op = layer;
    input = op->getOperand(0);
    output = op->getResult(0);
    bias = op->getNumOperands() > 2 ? op->getOperand(2) : Value();
    channelAxis = getRank(output) - 3;
    if (auto disco = dyn_cast<DiscoOp>(op)) {
      blocks = disco.getGroupCount();
    } else if (auto conv = dyn_cast<ConvOp>(op)) {
      blocks = int64_t(conv.getGroups());
      channelAxis = getRank(output) - 1 - conv.getSpatialRank();
    } else {
      channelAxis = resolveAxis(cast<LinearOp>(op).getAxis(), getRank(output));
    }
    ArrayRef<int64_t> weight = getShape(op->getOperand(1));
    features = product(weight.drop_front());
    outputs = weight.front() / blocks;
    isInFirstRelease = true;
  }

  [[nodiscard]] std::string describe(bool hasBias) const override {
    return (op->getName().stripDialect() + (hasBias ? " with bias" : "") + ", groups " +
            Twine(blocks))
        .str();
  }

  [[nodiscard]] bool takesPositionWeights() const override { return true; }

  FailureOr<Value> computeInputFactor(LayerBuilder &b, const Layer &layer) const override {
    Operation *factor = createInputFactor(b, layer);
    // The user's weights of the positions may not fit.
    if (failed(verify(factor)))
      return failure();
    return Value(factor->getResult(0));
  }

  Value computeErrorFactor(LayerBuilder &b, Value error) const override {
    return b.multiplyChannels(error, channelAxis, blocks, /*areErrors=*/true);
  }

private:
  Operation *createInputFactor(LayerBuilder &b, const Layer &layer) const {
    SmallVector<Value> operands = {b.handOver(b.scale(layer.scale, input), channelAxis)};
    operands.append(layer.positionWeights ? 1 : 0, layer.positionWeights);
    NamedAttrList attributes;
    for (StringRef name : {"from", "to", "basis", "norm", "cutoff", "rules", "algorithm", "stride",
                           "dilation", "groups"})
      if (Attribute value = op->getAttr(name))
        attributes.set(name, value);
    if (layer.ofBias)
      attributes.set("bias", b.getUnitAttr());
    Type type = b.getType({blocks, countTriangle(layer.countInputs())});
    if (isa<DiscoConvTransposeOp>(op))
      attributes.set("transposed", b.getUnitAttr());
    if (isa<DiscoOp>(op))
      return KfacDiscoFactorOp::create(b, type, operands, attributes);
    if (auto conv = dyn_cast<ConvOp>(op))
      attributes.set("kernel", b.getDenseI64ArrayAttr(getShape(conv.getWeight()).drop_front(2)));
    attributes.set("axis", b.getI64IntegerAttr(channelAxis));
    return KfacFactorOp::create(b, type, operands, attributes);
  }

  int64_t channelAxis;
};

} // namespace

std::unique_ptr<LayerForm> matchLocalLayer(OpOperand &weight) {
  if (!isa<LinearOp, ConvOp, DiscoOp>(weight.getOwner()) || weight.getOperandNumber() != 1)
    return nullptr;
  return std::make_unique<LocalForm>(weight.getOwner());
}

} // namespace sphere::kfac
