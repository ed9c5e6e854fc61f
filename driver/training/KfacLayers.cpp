#include "driver/training/KfacLayers.h"

#include "dialect/model/Triangles.h"
#include "driver/training/Shards.h"
#include "driver/training/Trainer.h"
#include "runtime/Error.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;
using sphere::runtime::TensorInfo;

namespace sphere::training {
namespace {

constexpr std::array kPhases = {kfac::Phase::Factors, kfac::Phase::Inverses,
                                kfac::Phase::Preconditioning};

std::vector<double> toNumbers(const TensorInfo &tensor, void *data) {
  return tensor.visit(data, [](auto all) { return std::vector<double>(all.begin(), all.end()); });
}

/// Empty if the step has no such report.
std::vector<double> readReport(const runtime::Plan &plan, KfacLayers::Reports &reports,
                               const std::string &name) {
  auto tensor = std::ranges::find(plan.signature.outputs, name, &TensorInfo::name);
  return tensor == plan.signature.outputs.end() ? std::vector<double>()
                                                : toNumbers(*tensor, reports.at(name).data());
}

std::vector<double> readWhole(Trainer &trainer, const std::string &name) {
  runtime::Communicator &communicator = trainer.getCommunicator();
  std::string bytes;
  communicator.agree([&] { bytes = trainer.read(name); });
  bytes = communicator.broadcast(gatherWhole(communicator, trainer.find(name), bytes));
  return toNumbers(trainer.find(name).getWhole(), bytes.data());
}

/// The least and the greatest of the ranks' numbers.
std::pair<double, double> findRange(runtime::Communicator &communicator, double own) {
  std::array<double, 2> range = {own, own};
  for (const std::string &bytes : communicator.gather(toBytes(own)))
    range = {std::min(range[0], fromBytes<double>(bytes)),
             std::max(range[1], fromBytes<double>(bytes))};
  range = fromBytes<decltype(range)>(communicator.broadcast(toBytes(range)));
  return {range[0], range[1]};
}

std::string format(double number) { return formatv("{0}", llvm::format("%.6g", number)); }

/// Over all blocks.
std::string summarise(llvm::ArrayRef<double> packed, int64_t order) {
  double trace = 0;
  double squares = 0;
  std::array diagonal = {HUGE_VAL, -HUGE_VAL};
  for (int64_t row = 0; !packed.empty(); row = (row + 1) % order) {
    double entry = packed.front();
    trace += entry;
    diagonal = {std::min(diagonal[0], entry), std::max(diagonal[1], entry)};
    squares += entry * entry;
    for (double other : packed.slice(1, order - row - 1))
      squares += 2 * other * other;
    packed = packed.drop_front(order - row);
  }
  return "trace " + format(trace) + ", norm " + format(std::sqrt(squares)) + ", diagonal " +
         format(diagonal[0]) + " to " + format(diagonal[1]);
}

} // namespace

KfacLayers::KfacLayers(const kfac::Model &model) {
  for (const kfac::Layer &layer : model.layers) {
    const kfac::LayerForm &form = *layer.form;
    layers.push_back({layer.name, form.blocks, layer.countInputs(), form.outputs, layer.owner,
                      layer.mayLackState});
    explanation += formatv(
        "K-FAC of {0}: {1}, A of order {2}, G of order {3}, inverted by rank {4}\n", layer.name,
        form.describe(bool(layer.ofBias)), layer.countInputs(), form.outputs, layer.owner);
  }
  for (const kfac::PlainWeight &other : model.others)
    explanation += "no K-FAC of " + other.name + ", since " + other.reason + "\n";
}

std::string KfacLayers::observe(int64_t step, const runtime::Plan &plan,
                                const runtime::Timeline &timeline, Reports &reports) {
  std::map<std::string, double> spent;
  for (size_t i = 0; i + 1 < timeline.size(); ++i)
    for (const std::string &note : plan.steps[i].notes)
      spent[note] += std::chrono::duration<double>(timeline[i + 1] - timeline[i]).count();

  std::string warnings;
  for (const Layer &layer : layers) {
    for (kfac::Phase phase : kPhases) {
      if (auto found = spent.find(kfac::getNote(layer.name, phase)); found != spent.end()) {
        times[found->first].seconds += found->second;
        ++times[found->first].steps;
      }
    }
    auto read = [&](const llvm::Twine &part) {
      return readReport(plan, reports, kfac::getTensorName(layer.name, part));
    };
    auto warn = [&](const llvm::Twine &problem) {
      warnings += formatv("warning: in step {0}, K-FAC of '{1}': {2}\n", step, layer.name, problem);
    };
    for (llvm::StringRef side : {"A", "G"}) {
      int faults = 0;
      for (double ofBlock : read(side + "_faults"))
        faults |= int(ofBlock);
      if (faults & kfac::kFactorNotFinite)
        warn("the factor " + side + " is not finite, and is left out of the average");
      if (faults & kfac::kNoInverse)
        warn("the damped factor " + side +
             " is singular; its last inverse is kept, and its damping is raised tenfold");
    }
    if (!std::isfinite(read("size").at(0)))
      warn("the gradient is not finite, so all gradients of this step count as zero");
  }
  return warnings;
}

std::string KfacLayers::reportCosts(Trainer &trainer, const Layer &layer) const {
  int64_t bytes = 0;
  for (const char *side : {"A", "G"})
    for (const char *part : {"_avg", "_inv", "_next"})
      for (const TensorInfo &tensor : trainer.getHeld().state)
        if (tensor.name == kfac::getTensorName(layer.name, llvm::Twine(side) + part))
          bytes += tensor.getBytes();
  auto [least, most] = findRange(trainer.getCommunicator(), double(bytes));
  std::string text = "  matrices held: " + runtime::formatQuantity(most, "B") + " by the owner";
  if (trainer.getCommunicator().getSize() > 1)
    text += ", " + runtime::formatQuantity(least, "B") + " by each other rank";
  const char *separator = "\n  mean time on the slowest rank, ms: ";
  for (kfac::Phase phase : kPhases) {
    std::string note = kfac::getNote(layer.name, phase);
    auto time = times.find(note);
    double own = time == times.end() ? -1 : time->second.seconds / double(time->second.steps);
    double slowest = findRange(trainer.getCommunicator(), own).second;
    text += std::exchange(separator, ", ") + llvm::StringRef(note).rsplit(' ').second.str() + " " +
            (slowest < 0 ? "none" : formatv("{0:F3}", 1e3 * slowest).str());
  }
  return text + "\n";
}

std::string KfacLayers::report(Trainer &trainer) const {
  std::unique_lock turn = trainer.getCommunicator().takeTurn();
  std::string text;
  llvm::StringRef lines = explanation;
  for (const Layer &layer : layers) {
    text += lines.split('\n').first.str() + "\n" + reportCosts(trainer, layer);
    lines = lines.split('\n').second;
    for (auto [side, order] : {std::pair("A", layer.inputs), std::pair("G", layer.outputs)}) {
      auto read = [&](const char *part) {
        return readWhole(trainer, kfac::getTensorName(layer.name, llvm::Twine(side) + part));
      };
      text += formatv("  {0}_avg: {1}\n", side, summarise(read("_avg"), order));
      text += formatv("  {0}_inv: {1}\n", side, summarise(read("_inv"), order));
      if (double scale = std::ranges::max(read("_scale")); scale > 1)
        text +=
            formatv("  failures have raised the damping of {0} {1}-fold\n", side, format(scale));
    }
  }
  return text + lines.str() + warnOfPlainLayers(trainer);
}

std::vector<OptionalState> KfacLayers::listOptionalState(llvm::ArrayRef<TensorInfo> state) const {
  std::vector<OptionalState> all;
  for (const Layer &layer : layers) {
    if (!layer.mayLackState)
      continue;
    OptionalState &own = all.emplace_back();
    own.mark = kfac::getTensorName(layer.name, kfac::kPlainPart);
    llvm::copy_if(state, std::back_inserter(own.tensors), [&](const TensorInfo &tensor) {
      return tensor.name ==
             kfac::getTensorName(layer.name, llvm::StringRef(tensor.name).rsplit('.').second);
    });
  }
  return all;
}

std::string KfacLayers::warnOfPlainLayers(Trainer &trainer) const {
  std::string warnings;
  for (const Layer &layer : layers) {
    std::string mark = kfac::getTensorName(layer.name, kfac::kPlainPart);
    if (layer.mayLackState && toNumbers(trainer.find(mark), trainer.read(mark).data()).front() != 0)
      warnings += formatv("warning: '{0}' keeps its plain gradient, since it had no factors in the "
                          "run that the checkpoint resumes; set '{1}' to 0 to precondition it\n",
                          layer.name, mark);
  }
  return warnings;
}

size_t KfacLayers::countInverses() const {
  size_t count = 0;
  for (const Layer &layer : layers)
    count += layer.blocks * (countTriangle(layer.inputs) + countTriangle(layer.outputs));
  return count;
}

void KfacLayers::checkCount(size_t count) const {
  if (count != countInverses())
    throw Error(
        formatv("expected {0} numbers for the packed inverses, but got {1}", countInverses(), count)
            .str());
}

std::vector<double> KfacLayers::exportInverses(Trainer &trainer) const {
  std::unique_lock turn = trainer.getCommunicator().takeTurn();
  std::vector<double> inverses;
  for (const Layer &layer : layers)
    for (const char *part : {"A_inv", "G_inv"})
      llvm::append_range(inverses, readWhole(trainer, kfac::getTensorName(layer.name, part)));
  return inverses;
}

void KfacLayers::importInverses(Trainer &trainer, std::span<const double> inverses) const {
  std::map<std::string, std::string> parts;
  auto convert = [&](const TensorInfo &tensor) {
    TensorInfo whole = tensor.getWhole();
    std::string bytes(whole.getBytes(), '\0');
    whole.visit(bytes.data(), [&](auto numbers) {
      std::ranges::copy(inverses.first(numbers.size()), numbers.begin());
      if (!llvm::all_of(numbers, [](double number) { return std::isfinite(number); }))
        throw Error("the numbers for '" + tensor.name + "' are not all finite");
    });
    // A rank holds all blocks or none.
    parts[tensor.name] = bytes.substr(0, tensor.getBytes());
  };
  runtime::Communicator &communicator = trainer.getCommunicator();
  {
    std::unique_lock turn = communicator.takeTurn();
    std::string own(reinterpret_cast<const char *>(inverses.data()), inverses.size_bytes());
    std::string first = communicator.broadcast(own);
    communicator.agree([&] {
      checkCount(inverses.size());
      if (own != first)
        throw Error("its inverses are not those of rank 0");
      for (const Layer &layer : layers) {
        for (llvm::StringRef side : {"A", "G"}) {
          // The next refresh would otherwise bring back what a kfac_group has computed since.
          for (const TensorInfo &tensor : trainer.getHeld().state)
            if (tensor.name == kfac::getTensorName(layer.name, side + "_next"))
              convert(tensor);
          const TensorInfo &inUse = trainer.find(kfac::getTensorName(layer.name, side + "_inv"));
          convert(inUse);
          inverses = inverses.subspan(inUse.getWhole().getElementCount());
        }
      }
    });
  }
  for (const auto &[name, bytes] : parts)
    trainer.write(name, bytes);
}

} // namespace sphere::training
