#include "tools/sphere-run/CommandLine.h"

#include "runtime/Error.h"
#include "runtime/Spelling.h"

#include "llvm/ADT/StringRef.h"

#include <cmath>
#include <functional>

namespace sphere::run {
namespace {

uint64_t parseNumber(const std::string &option, const std::string &value) {
  uint64_t number = 0;
  if (llvm::StringRef(value).getAsInteger(10, number))
    throw Error(option + " takes a whole number that is not negative, but got '" + value + "'");
  return number;
}

double parseSeconds(const std::string &option, const std::string &value) {
  double seconds = 0;
  if (llvm::StringRef(value).getAsDouble(seconds) || !(seconds > 0))
    throw Error(option + " takes a positive number of seconds, but got '" + value + "'");
  return seconds;
}

double parseFill(const std::string &value) {
  double number = NAN;
  if (!llvm::StringRef(value).equals_insensitive("nan") &&
      llvm::StringRef(value).getAsDouble(number))
    throw Error("--fill takes a number or nan, but got '" + value + "'");
  return number;
}

/// `what` is a word such as "FILE".
template <typename Value, typename Parse = std::identity>
void addBinding(std::map<std::string, Value> &bindings, const std::string &option,
                const std::string &text, const std::string &what, Parse parse = {}) {
  auto [name, value] = llvm::StringRef(text).split('=');
  if (name.empty() || value.empty())
    throw Error(option + " takes NAME=" + what + ", but got '" + text + "'");
  if (!bindings.try_emplace(name.str(), parse(value.str())).second)
    throw Error(option + " is given twice for '" + name.str() + "'");
}

} // namespace

const char *CommandLine::getHelp() {
  return R"(Usage: sphere-run GRAPH.mlir [options]

Compiles a graph and runs it on files. Rows run north to south, and columns east from longitude 0.
Under mpirun, each process is a rank of the graph's mesh; otherwise the ranks are threads.

  --input NAME=FILE      Read an argument from a .npy or .gtx file, or as FILE:VARIABLE from NetCDF
  --fill NAME=VALUE      Replace its missing values by a number, or by nan
  --random-inputs SEED   Fill the other arguments with standard normal numbers
  --output NAME=FILE     Write a result as .npy, or as NetCDF: .nc or .nc4, which can hold several
  --units NAME=TEXT      The units of a result in a NetCDF file
  --output-dir DIR       Write every result as DIR/NAME.npy
  --plot FILE.png        Draw a map of the first result that is a field
  --plot-field N         Which of its fields to draw, counted from 0 over the leading axes
  --report FILE.json     Write timings, memory and the bytes sent
  --trace FILE.json      Write a timeline of every rank's steps, for Perfetto
  --mesh AXIS=N,...      Override the sizes of the graph's mesh
  --timeout SECONDS      How long a rank waits for another; by default 600
  --target NAME          cpu (the default), cuda, or interpreter for the slow f64 reference
  --precision NAME       For cuda: full (the default), or tf32 or bf16 on tensor cores
  --device N             For cuda: which GPU; by default, one chosen by the rank
  --transport NAME       For cuda: best (the default), nccl, or host for pinned host memory
  --threads N            For each rank; by default, its share of the cores
  --function NAME        Which function to run, if the file has several
  --derive KIND          Run a derivative: value_and_gradient, vjp, jvp, forward or backward
  --wrt NAME,...         The arguments to differentiate by; by default all
  --memory-budget SIZE   Recompute until a rank's intermediate results fit, as in 2.5GB
  --explain              Describe the kernels, collectives and costs, and do not run
  --rank N               Whose plan --explain and --emit-dir show; by default 0
  --emit-dir DIR         Write each kernel as LLVM IR, or as CUDA source and PTX, and do not run
  --arch sm_NN           The GPU that --emit-dir compiles for; by default sm_90
  --info                 Show the version and the back ends that work here
  --help                 Show this text
)";
}

CommandLine CommandLine::parse(std::span<char *const> arguments) {
  CommandLine line;
  std::string option;
  using Text = const std::string &;
  auto setCompileOption = [&](Text value) {
    std::string key = option.substr(2);
    std::ranges::replace(key, '-', '_');
    line.compile.set(key, value);
  };
  const std::map<std::string, std::function<void(Text)>> withValue = {
      {"--input", [&](Text value) { addBinding(line.inputs, option, value, "FILE"); }},
      {"--output", [&](Text value) { addBinding(line.outputs, option, value, "FILE"); }},
      {"--fill", [&](Text value) { addBinding(line.fills, option, value, "VALUE", parseFill); }},
      {"--units", [&](Text value) { addBinding(line.units, option, value, "TEXT"); }},
      {"--random-inputs", [&](Text value) { line.seed = parseNumber(option, value); }},
      {"--output-dir", [&](Text value) { line.outputFolder = value; }},
      {"--plot", [&](Text value) { line.plot = value; }},
      {"--plot-field", [&](Text value) { line.plotField = parseNumber(option, value); }},
      {"--report", [&](Text value) { line.report = value; }},
      {"--trace", [&](Text value) { line.trace = value; }},
      {"--timeout", [&](Text value) { line.timeoutSeconds = parseSeconds(option, value); }},
      {"--mesh", setCompileOption},
      {"--emit-dir", [&](Text value) { line.emitFolder = value; }},
      {"--target", setCompileOption},
      {"--precision", setCompileOption},
      {"--device", setCompileOption},
      {"--transport", setCompileOption},
      {"--arch", setCompileOption},
      {"--threads", setCompileOption},
      {"--derive", setCompileOption},
      {"--wrt", setCompileOption},
      {"--memory-budget", setCompileOption},
      {"--vector-bytes", setCompileOption},
      {"--vector-registers", setCompileOption},
      {"--rank", setCompileOption},
      {"--function", setCompileOption}};
  const std::map<std::string, bool *> flags = {{"--explain", &line.explains},
                                               {"--info", &line.showsInfo},
                                               {"--help", &line.showsHelp},
                                               {"-h", &line.showsHelp}};

  for (size_t i = 0; i < arguments.size(); ++i) {
    llvm::StringRef word = arguments[i];
    option = word.split('=').first;
    if (word == "-" || !word.starts_with("-")) {
      if (!line.graph.empty())
        throw Error("expected one graph, but got '" + line.graph + "' and '" + word.str() + "'");
      line.graph = word;
    } else if (flags.contains(word.str())) {
      *flags.at(option) = true;
    } else if (flags.contains(option)) {
      throw Error(option + " takes no value");
    } else if (withValue.contains(option)) {
      std::string value = word.split('=').second.str();
      if (word == option && i + 1 < arguments.size())
        value = arguments[++i];
      if (value.empty())
        throw Error(option + " needs a value");
      withValue.at(option)(value);
    } else {
      auto names = llvm::to_vector_of<std::string>(llvm::make_first_range(withValue));
      llvm::append_range(names, llvm::make_first_range(flags));
      throw Error("unknown option '" + word.str() + "'; see --help" + suggest(option, names));
    }
  }
  if (line.graph.empty() && !line.showsHelp && !line.showsInfo)
    throw Error("expected a graph; see --help");
  line.compile.onlyPlans = line.explains || !line.emitFolder.empty();
  if (line.compile.plannedRank != 0 && !line.compile.onlyPlans)
    throw Error("--rank needs --explain or --emit-dir");
  return line;
}

} // namespace sphere::run
