// An S2 or SO(3) convolution is so3_ifft(mm(fft(x), rft(kernel))) + bias. Its positions are the
// rotations of the output's grid, and feature (i, p) is input i correlated with point p alone.
//
// The features are never computed. With X and K the spectra of the inputs and of the points, the
// spectrum of a feature is X_i K_pᴴ. By Parseval's identity, the mean of a product of two is
//
//   Σ_l (2l + 1) Re Σ_kq (Σ_m X_i[m, k] conj X_j[m, q]) conj (Σ_m K_p[m, k] conj K_r[m, q]),
//
// so the samples are summed in a small moment before they meet the points. That makes A no square,
// and rounding could make it indefinite, so it is computed in f64.

#include "dialect/model/Spectrum.h"
#include "dialect/model/Triangles.h"
#include "passes/kfac/LayerBuilder.h"

using namespace mlir;

namespace sphere::kfac {
namespace {

/// Returns the tensor that is added to each channel of `signal` and to nothing else, or null.
Value findChannelBias(Value signal, FindOnlyUse findOnlyUse) {
  OpOperand *use = findOnlyUse(signal);
  if (!use || !isa<arith::AddFOp>(use->getOwner()))
    return {};
  Value term = use->getOwner()->getOperand(1 - use->getOperandNumber());
  auto spread = term.getDefiningOp<BroadcastOp>();
  if (!spread || !findOnlyUse(term) || spread.getAxes().size() != 1 ||
      resolveAxis(spread.getAxes().front(), getRank(term)) != 1)
    return {};
  Value bias = spread.getInput();
  while (bias.getDefiningOp<ReshapeOp>() && findOnlyUse(bias))
    bias = bias.getDefiningOp()->getOperand(0);
  return bias;
}

class RotationForm final : public LayerForm {
public:
  RotationForm(Domain domain, Operation *product, So3IfftOp synthesis, Value channelBias)
      : domain(domain), ofKernel(product->getOperand(1).getDefiningOp()) {
    op = product;
    input = product->getOperand(0);
    output = synthesis;
    bias = channelBias;
    ArrayRef<int64_t> kernel = getShape(ofKernel->getOperand(0));
    channels = kernel[0];
    outputs = kernel[1];
    points = kernel[2];
    features = channels * points;
    degrees = std::min(findBandwidth(domain, getShape(input)[0]), getShape(output).back() / 2);
  }

  [[nodiscard]] std::string describe(bool hasBias) const override {
    return std::string(domain == Domain::S2 ? "S2" : "SO(3)") + " convolution" +
           (hasBias ? " with bias" : "");
  }

  FailureOr<Value> computeInputFactor(LayerBuilder &b, const Layer &layer) const override {
    auto rotations = double(product(getShape(output).take_back(3)));
    double perSample = rotations / double(getShape(input)[1]);
    Value ofInputs = b.convert(b.handOver(addBlockAxis(b, input), 0), b.getF64Type());
    Value ofPoints = b.sendToOwner(addBlockAxis(b, transformEachPoint(b, layer.scale)));
    Value moments = b.sendToOwner(weighDegrees(b, computeMoments(b, ofInputs), perSample));
    Value sums = b.einsum("geij,gepr->gijpr", {moments, computeMoments(b, ofPoints)},
                          {1, channels, channels, points, points});
    Value square = b.reshape(b.permute(sums, {0, 1, 3, 2, 4}), {1, features, features});
    if (layer.ofBias) {
      // The mean of a signal is its coefficient of degree 0.
      Value means =
          b.einsum("genic,gempc->gip", {b.slice(ofInputs, 1, {0, 1}), b.slice(ofPoints, 1, {0, 1})},
                   {1, channels, points});
      Value column = b.sendToOwner(b.reshape(b.scale(perSample, means), {1, features, 1}));
      // Of the last row, only the corner lies in the triangle that is kept.
      Value row = b.constant({1, 1, features + 1}, b.getF64Type(), rotations);
      square = b.concat({b.concat({square, column}, 2), row}, 1);
    }
    return Value(PackOp::create(b, b.getType({1, countTriangle(layer.countInputs())}),
                                b.convert(square, getElementType(output))));
  }

  Value computeErrorFactor(LayerBuilder &b, Value error) const override {
    return b.multiplyChannels(error, 1, 1, /*areErrors=*/true);
  }

  Value toMatrices(LayerBuilder &b, Value gradient) const override {
    Value kernel = b.reshape(gradient, {channels, outputs, points});
    return LayerForm::toMatrices(b, b.permute(kernel, {1, 0, 2}));
  }

  Value fromMatrices(LayerBuilder &b, Value matrices) const override {
    return b.permute(b.reshape(matrices, {outputs, channels, points}), {1, 0, 2});
  }

private:
  /// The owner holds this axis of one block.
  static Value addBlockAxis(LayerBuilder &b, Value spectrum) {
    Shape shape = {1};
    llvm::append_range(shape, getShape(spectrum));
    return b.reshape(spectrum, shape);
  }

  /// Returns the spectra [length, 1, points, 2] of the kernels that are `scale` at one point.
  Value transformEachPoint(LayerBuilder &b, double scale) const {
    std::vector<double> diagonal(points * points);
    for (int64_t p = 0; p < points; ++p)
      diagonal[p * points + p] = scale;
    Value kernels = b.constant({1, points, points}, b.getF64Type(), diagonal);
    Operation *transform = b.clone(*ofKernel);
    transform->setLoc(b.getLoc());
    transform->setOperands(kernels);
    transform->getResult(0).setType(
        RankedTensorType::get({getShape(input)[0], 1, points, 2}, b.getF64Type()));
    return transform->getResult(0);
  }

  /// A degree of a spectrum on the sphere is a matrix of one column.
  [[nodiscard]] int64_t countColumns(int64_t l) const {
    return domain == Domain::S2 ? 1 : 2 * l + 1;
  }

  /// From x [1, length, n, i, 2], sums x[m, k, n, i] conj x[m, q, n, j] over m and n for each
  /// degree. The result is [1, (l, k, q, part), i, j].
  Value computeMoments(LayerBuilder &b, Value spectra) const {
    int64_t samples = getShape(spectra)[2];
    int64_t count = getShape(spectra)[3];
    // The parts of a conj b are the real products of a with b and with i b.
    Value oneAndI = b.constant({2, 2, 2}, b.getF64Type(), {1, 0, 0, 1, 0, -1, 1, 0});
    Value turned = b.einsum("genjd,rcd->genjrc", {spectra, oneAndI},
                            {1, getShape(spectra)[1], samples, count, 2, 2});
    SmallVector<Value> moments;
    for (int64_t l = 0; l < degrees; ++l) {
      int64_t columns = countColumns(l);
      auto takeDegree = [&](Value all) {
        Shape shape = {1, 2 * l + 1, columns};
        llvm::append_range(shape, getShape(all).drop_front(2));
        Interval entries{getSpectrumLength(domain, l), getSpectrumLength(domain, l + 1)};
        return b.reshape(b.slice(all, 1, entries), shape);
      };
      Value sums = b.einsum("gmknic,gmqnjrc->gkqrij", {takeDegree(spectra), takeDegree(turned)},
                            {1, columns, columns, 2, count, count});
      moments.push_back(b.reshape(sums, {1, 2 * columns * columns, count, count}));
    }
    return b.concat(moments, 1);
  }

  Value weighDegrees(LayerBuilder &b, Value moments, double factor) const {
    std::vector<double> weights;
    for (int64_t l = 0; l < degrees; ++l)
      weights.insert(weights.end(), 2 * countColumns(l) * countColumns(l),
                     factor * double(2 * l + 1));
    Value table = b.constant(std::ssize(weights), b.getF64Type(), weights);
    return b.multiply(b.broadcast(table, getShape(moments), {1}), moments);
  }

  Domain domain;
  Operation *ofKernel;
  int64_t channels, points;
  /// A synthesis drops the degrees that its grid does not resolve.
  int64_t degrees;
};

template <typename Rft, typename Mm, typename Fft>
std::unique_ptr<LayerForm> matchOn(Domain domain, Operation *op, FindOnlyUse findOnlyUse) {
  OpOperand *filter = isa<Rft>(op) ? findOnlyUse(op->getResult(0)) : nullptr;
  auto product = filter ? dyn_cast<Mm>(filter->getOwner()) : nullptr;
  if (!product || filter != &product.getRhsMutable())
    return nullptr;
  OpOperand *use = findOnlyUse(product);
  auto synthesis = use ? dyn_cast<So3IfftOp>(use->getOwner()) : nullptr;
  auto analysis = product.getLhs().template getDefiningOp<Fft>();
  if (!analysis || !analysis.getReal() || !synthesis || !synthesis.getReal() ||
      synthesis.getForGrad())
    return nullptr;
  return std::make_unique<RotationForm>(domain, product, synthesis,
                                        findChannelBias(synthesis, findOnlyUse));
}

} // namespace

std::unique_ptr<LayerForm> matchRotationLayer(OpOperand &weight, FindOnlyUse findOnlyUse) {
  if (auto form = matchOn<S2RftOp, S2MmOp, S2FftOp>(Domain::S2, weight.getOwner(), findOnlyUse))
    return form;
  return matchOn<So3RftOp, So3MmOp, So3FftOp>(Domain::So3, weight.getOwner(), findOnlyUse);
}

} // namespace sphere::kfac
