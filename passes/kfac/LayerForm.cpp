#include "passes/kfac/LayerForm.h"

#include "passes/kfac/LayerBuilder.h"

using namespace mlir;

namespace sphere::kfac {

Value LayerForm::toMatrices(LayerBuilder &b, Value gradient) const {
  return b.reshape(gradient, {blocks, outputs, features});
}

Value LayerForm::share(LayerBuilder &b, Value matrices) const { return b.sendToAll(matrices); }

Value LayerForm::applyInverses(LayerBuilder &b, Value ofErrors, Value matrices,
                               Value ofInputs) const {
  return b.einsum("gop,gpq,gqi->goi", {ofErrors, matrices, ofInputs}, getShape(matrices));
}

} // namespace sphere::kfac
