// Trains a small DISCO model to forecast next month's winds, on one rank or under mpirun.

#include "examples/forecast/Display.h"
#include "examples/forecast/Model.h"
#include "examples/forecast/Winds.h"

#include <sphere/training.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <map>
#include <numeric>
#include <random>

namespace {

using Words = std::vector<std::string>;
using Months = std::vector<int64_t>;

constexpr const char *kUsage =
    "usage: example-forecast [adam] [kfac] [--steps N] [--seed N] [--goal LOSS] [--data FILE]\n"
    "                        [--plot FILE.svg] [--decay STEPS] [OPTION=VALUE ...]";
constexpr int64_t kStepsBetweenScores = 5;

/// The best of the searches in docs/reference/training.md.
Words getTunedOptions(const std::string &method) {
  if (method == "adam")
    return {"optimiser=adam", "learning_rate=0.02", "beta1=0.5"};
  return {"kfac=true",          "optimiser=sgd", "learning_rate=1e-5",   "momentum=0.5",
          "update_intervals=5", "use_pi=true",   "kronecker_decay=0.95", "damping_act=3e-4",
          "damping_err=3e-4",   "clip=0.03"};
}

/// The steps after which the learning rate has halved.
double getTunedDecay(const std::string &method) { return method == "adam" ? 100 : HUGE_VAL; }

struct Settings {
  explicit Settings(const Words &words) {
    for (auto word = words.begin(); word != words.end(); ++word) {
      if (*word == "adam" || *word == "kfac")
        methods.push_back(*word);
      else if (flags.contains(*word) && word + 1 != words.end())
        flags[*word] = word[1], ++word;
      else if (word->find('=') != std::string::npos)
        options.push_back(*word);
      else
        throw std::runtime_error("cannot use '" + *word + "'\n" + kUsage);
    }
    if (methods.empty())
      methods = {"adam", "kfac"};
  }

  template <typename Number>
  [[nodiscard]] Number get(const std::string &flag, Number fallback) const {
    const std::string &text = flags.at(flag);
    if (text.empty())
      return fallback;
    Number number = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), number).ptr !=
            text.data() + text.size() ||
        !(number > 0))
      throw std::runtime_error(flag + " must be a positive number, but is '" + text + "'");
    return number;
  }

  Words methods;
  /// For the trainer.
  Words options;
  std::map<std::string, std::string> flags = {
      {"--steps", ""},
      {"--seed", ""},
      {"--goal", ""},
      {"--decay", ""},
      {"--data", "/usr/share/ferret-vis/data/monthly_navy_winds.cdf"},
      {"--plot", "forecast.svg"}};
};

/// The mean of `score` over the held-out months.
template <typename Score> double averageHeldOut(Score score) {
  static_assert((Winds::kMonths - Winds::kTrainingMonths) % kBatch == 0);
  double sum = 0;
  for (int64_t first = Winds::kTrainingMonths; first < Winds::kMonths; first += kBatch) {
    Months months(kBatch);
    std::iota(months.begin(), months.end(), first);
    sum += score(months);
  }
  return sum * kBatch / (Winds::kMonths - Winds::kTrainingMonths);
}

/// Goes through the months of training, in a new order in each epoch.
class Sampler {
public:
  explicit Sampler(unsigned seed) : random(seed) {}

  Months draw() {
    if (left.size() < kBatch) {
      left.resize(Winds::kTrainingMonths - Winds::kMonthsSeen);
      std::iota(left.begin(), left.end(), Winds::kMonthsSeen);
      std::ranges::shuffle(left, random);
    }
    Months months(left.end() - kBatch, left.end());
    left.resize(left.size() - kBatch);
    return months;
  }

private:
  std::mt19937 random;
  Months left;
};

class Experiment {
public:
  Experiment(const Settings &settings, const sphere::Options &options)
      : settings(settings), options(options), model(buildModel(settings.get("--seed", 1U))),
        evaluate(model.text, options), rings(evaluate.inputs()[0].shape[2]),
        winds(settings.flags.at("--data"), evaluate.inputShards()[0].offset[2], rings),
        reports(!options.communicator || options.communicator->rank() == 0) {}

  void run() {
    scoreBaselines();
    for (const std::string &method : settings.methods)
      train(method);
    double last = 0;
    for (const Curve &curve : curves)
      last = std::max(last, curve.points.back().step);
    for (size_t baseline : {0, 1})
      curves[baseline].points.back().step = last;
    if (reports)
      plotLosses(settings.flags.at("--plot"), "Held-out squared error in (m/s)²", curves);
  }

private:
  [[nodiscard]] sphere::View view(const std::vector<float> &field, int64_t channels = 2) const {
    return {field.data(), {kBatch, channels, rings, Winds::kLongitudes}};
  }

  void scoreBaselines() {
    sphere::Program score(buildScore(), options);
    for (std::string name : {"persistence", "climatology"}) {
      double mean = averageHeldOut([&](const Months &months) {
        std::vector<float> forecast = winds.getPersistence(months);
        if (name == "climatology")
          std::ranges::fill(forecast, 0);
        float loss = 0;
        score.run({view(forecast), view(winds.getAnomalies(months))}, {{&loss, {}}});
        return loss;
      });
      curves.push_back({name, {{0, mean}, {0, mean}}});
      if (reports)
        std::printf("%s: held-out loss %.4f\n", name.c_str(), mean);
    }
  }

  double scoreModel(const sphere::Trainer &trainer) {
    std::vector<Weight> weights = model.weights;
    for (Weight &weight : weights)
      trainer.get(weight.name, weight.getView());
    return averageHeldOut([&](const Months &months) {
      std::vector<float> x = winds.getFeatures(months);
      std::vector<float> target = winds.getAnomalies(months);
      std::vector<sphere::View> inputs = {view(x, Winds::kFeatures), view(target)};
      for (Weight &weight : weights)
        inputs.push_back(weight.getView());
      float loss = 0;
      evaluate.run(inputs, {{&loss, {}}});
      return loss;
    });
  }

  sphere::Trainer createTrainer(const std::string &method) {
    Words words = getTunedOptions(method);
    words.insert(words.end(), settings.options.begin(), settings.options.end());
    words.emplace_back("weights=");
    for (const Weight &weight : model.weights)
      words.back() += weight.name + ",";
    sphere::Trainer trainer(model.text, words, options);
    for (Weight &weight : model.weights)
      trainer.set(weight.name, weight.getView());
    return trainer;
  }

  void train(const std::string &method) {
    auto steps = settings.get<int64_t>("--steps", 200);
    double goal = settings.get("--goal", 0.0);
    double decay = settings.get("--decay", getTunedDecay(method));
    sphere::Trainer trainer = createTrainer(method);
    double firstRate = trainer.learningRate();
    Sampler sampler(settings.get("--seed", 1U));
    Curve curve{method, {{0, scoreModel(trainer)}}};
    std::clock_t ticks = 0;
    for (int64_t step = 1; step <= steps; ++step) {
      Months months = sampler.draw();
      std::vector<float> x = winds.getFeatures(months);
      std::vector<float> target = winds.getAnomalies(months);
      float loss = 0;
      trainer.setLearningRate(firstRate / (1 + double(step - 1) / decay));
      ticks -= std::clock();
      trainer.step({view(x, Winds::kFeatures), view(target)}, {{&loss, {}}});
      ticks += std::clock();

      if (step % kStepsBetweenScores == 0 || step == steps)
        curve.points.push_back({double(step), scoreModel(trainer)});
      if (curve.points.back().loss <= goal)
        steps = step;
      if (reports) {
        std::fputs(trainer.warnings().c_str(), stderr);
        showProgress(method, step, steps, curve.points.back().loss);
      }
    }
    curves.push_back(curve);
    if (reports)
      std::printf("%s: held-out loss %.4f after %ld steps and %.2f CPU seconds\n", method.c_str(),
                  curve.points.back().loss, long(steps), double(ticks) / CLOCKS_PER_SEC);
  }

  const Settings &settings;
  const sphere::Options &options;
  Model model;
  sphere::Program evaluate;
  /// This rank's.
  int64_t rings;
  Winds winds;
  bool reports;
  std::vector<Curve> curves;
};

} // namespace

int main(int argc, char **argv) {
  sphere::Options options;
  try {
    // Keeps the results in their place among the progress bars.
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    if (std::getenv("OMPI_COMM_WORLD_SIZE")) {
      options.communicator = sphere::Communicator::mpi();
      options.mesh = "polar=" + std::to_string(options.communicator->size());
    }
    Settings settings({argv + 1, argv + argc});
    Experiment(settings, options).run();
    return 0;
  } catch (const std::exception &error) {
    std::fprintf(stderr, "example-forecast: %s\n", error.what());
    if (options.communicator)
      options.communicator->abort(error.what());
    return 1;
  }
}
