// The options of a compilation. Hosts and sphere-run give them as a key and a value, and one table
// says which keys there are, what they take and mean, and which field each sets.

#pragma once

#include "driver/extents/GivenShapes.h"
#include "passes/Passes.h"
#include "passes/schedule/cpu/Target.h"
#include "runtime/cuda/Transport.h"
#include "runtime/plan/Plan.h"

#include <functional>
#include <map>
#include <optional>
#include <span>

namespace mlir {
class ModuleOp;
}

namespace sphere {

struct CompileOptions {
  /// Takes any option of `listCompileOptions`. Throws Error for a bad key or value.
  void set(const std::string &key, const std::string &value);

  /// Unless it is set, an equal share of the cores among the ranks of this machine.
  [[nodiscard]] int getThreads() const;

  std::string target = "cpu";
  int threads = 0;
  std::string function;
  std::string mesh;
  GivenShapes shapes;
  /// The kinds of `sphere-derive` to apply in turn, and its other options.
  std::vector<std::string> derivations, variables;
  bool keepsPartialGradients = false;
  /// For some arguments, the result that the host will pass as that argument in the next run.
  std::map<std::string, std::string> feeds;
  /// The arguments that come from files, each with its first longitude if the file has one.
  std::map<std::string, std::optional<double>> fileInputs;
  /// The program will not be loaded, so the memory of this machine does not matter.
  bool onlyPlans = false;
  /// False if the host will lend each run its workspace.
  bool reservesWorkspace = true;
  /// For the intermediate results of a rank, in bytes.
  std::optional<int64_t> memoryBudget;
  bool tunes = false;
  /// For tests: the seed from which the tuner makes up its times.
  std::optional<int> madeUpTimes;
  /// Without a communicator the plan is that of this rank, and can be loaded only if there is no
  /// other.
  int64_t plannedRank = 0;
  std::shared_ptr<runtime::Communicator> communicator;
  cpu::Target cpu = cpu::Target::detectHost();
  /// Changes the parsed graph before it is compiled. Returns false after reporting an error.
  std::function<bool(mlir::ModuleOp)> rewrite;
  /// Changes the plan that comes out.
  std::function<void(runtime::Plan &)> amendPlan;
  /// A saved program is compiled again from the graph that it holds.
  bool recompiles = false;
  /// What `set` has been given, by key.
  std::map<std::string, std::string> given;

  // For CUDA.
  runtime::ProductPrecision precision = runtime::ProductPrecision::Full;
  runtime::cuda::TransportKind transport = runtime::cuda::TransportKind::Best;
  std::optional<int> device;
  /// 90 for sm_90.
  std::optional<int> architecture;
  bool widensIndices = false;
  CallCublasOptions products;
  /// The chunks of each all-to-all on a GPU. With 0, they are chosen by cost.
  int chunks = 0;
};

struct OptionInfo {
  /// Who offers the option. `CompileOptions::set` takes all of them, for the tests.
  enum Users : uint8_t { Tests = 0, Hosts = 1, Command = 2, Trainers = 4, All = 7 };
  struct Given;

  /// On a command line, such an option is a flag without a value.
  [[nodiscard]] bool isSwitch() const { return values == "false|true"; }

  std::string key;
  int users;
  /// Choices as "a|b", or else a placeholder such as "N".
  std::string values;
  /// Empty if the option is internal.
  std::string help;
  void (*set)(CompileOptions &options, const Given &given);
};

std::span<const OptionInfo> listCompileOptions();
std::vector<std::string> listOptionKeys(OptionInfo::Users users);

} // namespace sphere
