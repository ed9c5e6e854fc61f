#include "driver/training/Method.h"

#include "dialect/analysis/Graph.h"
#include "driver/OptionValues.h"
#include "passes/training/StepBuilder.h"
#include "runtime/Error.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace sphere::training {

std::vector<std::string> Method::listOptions() {
  std::vector<std::string> keys = {"weights",      "optimiser", "learning_rate",
                                   "weight_decay", "momentum",  "beta1",
                                   "beta2",        "epsilon",   "kfac"};
  std::string ofKfac = kfac::Options::listNames();
  for (llvm::StringRef key : llvm::split(ofKfac, ", "))
    keys.push_back(key.str());
  return keys;
}

Method::Method(std::map<std::string, std::string> &options) {
  if (auto option = options.extract("weights"))
    for (llvm::StringRef name : llvm::split(option.mapped(), ','))
      if (!name.trim().empty())
        weights.push_back(name.trim().str());
  if (auto option = options.extract("optimiser")) {
    parseChoice(option.key(), option.mapped(), {"sgd", "adam"});
    optimiser.optimiser = option.mapped();
  }
  auto take = [&](const std::string &key, double &value, auto parse, const std::string &of = "") {
    auto option = options.extract(key);
    if (option && !of.empty() && of != optimiser.optimiser)
      throw Error(key + " is an option of " + of + ", but the optimiser is " + optimiser.optimiser);
    if (option)
      value = parse(key, option.mapped());
  };
  take("learning_rate", learningRate, parseNumber);
  take("weight_decay", optimiser.weightDecay, parseNumber);
  take("momentum", optimiser.momentum, parseFraction, "sgd");
  take("beta1", optimiser.beta1, parseFraction, "adam");
  take("beta2", optimiser.beta2, parseFraction, "adam");
  take("epsilon", optimiser.epsilon, parseNumber, "adam");
  schedule = KfacSchedule::take(options);
}

mlir::LogicalResult Method::rewrite(mlir::func::FuncOp function, int variant) {
  auto run = [&](std::unique_ptr<mlir::Pass> pass) {
    auto manager = mlir::PassManager::on<mlir::func::FuncOp>(function.getContext());
    manager.addPass(std::move(pass));
    return manager.run(function);
  };
  for (std::string &weight : weights)
    weight = resolveArgumentName(function, weight);
  if (failed(run(createAddGradients({llvm::to_vector(weights)}))))
    return mlir::failure();
  if (schedule) {
    mlir::FailureOr<kfac::Model> model =
        kfac::addToStep(function, schedule->getOptions(), schedule->getVariants()[variant]);
    if (failed(model))
      return mlir::failure();
    kfacLayers.emplace(*model);
    if (model->layers.empty())
      emitWarning(function.getLoc()) << "K-FAC preconditions no layer:\n" << kfacLayers->explain();
  }
  return run(createAddOptimiser(optimiser));
}

double Method::getScalar(const std::string &name, int64_t step) const {
  if (name == kLearningRateName)
    return learningRate;
  if (name == kStepSizeName)
    return learningRate / (1 - std::pow(optimiser.beta1, double(step + 1)));
  if (name == kSecondCorrectionName)
    return std::sqrt(1 - std::pow(optimiser.beta2, double(step + 1)));
  if (std::optional<double> damping = schedule ? schedule->findScalar(name, step) : std::nullopt)
    return *damping;
  throw Error("the training step has an argument '" + name + "' that nothing sets");
}

} // namespace sphere::training
