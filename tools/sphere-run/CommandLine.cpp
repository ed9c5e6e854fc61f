#include "tools/sphere-run/CommandLine.h"

#include "runtime/Error.h"
#include "runtime/Spelling.h"

#include "llvm/ADT/STLExtras.h"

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

struct Flag {
  std::string name;
  /// What follows the flag; empty if it takes nothing.
  std::string value;
  /// Empty if `--help` leaves it out.
  std::string help;
  std::function<void(const std::string &)> apply;
};

/// The command's own flags, and one for each compile option that it offers. They write to `line`.
std::vector<Flag> listFlags(CommandLine &line) {
  using Text = const std::string &;
  std::vector<Flag> flags = {
      {"--input", "NAME=FILE",
       "Read an argument from a .npy or .gtx file, or as FILE:VARIABLE from NetCDF",
       [&](Text value) { addBinding(line.inputs, "--input", value, "FILE"); }},
      {"--fill", "NAME=VALUE", "Replace its missing values by a number, or by nan",
       [&](Text value) { addBinding(line.fills, "--fill", value, "VALUE", parseFill); }},
      {"--random-inputs", "SEED", "Fill the other arguments with standard normal numbers",
       [&](Text value) { line.seed = parseNumber("--random-inputs", value); }},
      {"--output", "NAME=FILE",
       "Write a result as .npy, or as NetCDF: .nc or .nc4, which can hold several",
       [&](Text value) { addBinding(line.outputs, "--output", value, "FILE"); }},
      {"--units", "NAME=TEXT", "The units of a result in a NetCDF file",
       [&](Text value) { addBinding(line.units, "--units", value, "TEXT"); }},
      {"--output-dir", "DIR", "Write every result as DIR/NAME.npy",
       [&](Text value) { line.outputFolder = value; }},
      {"--plot", "FILE.png", "Draw a map of the first result that is a field",
       [&](Text value) { line.plot = value; }},
      {"--plot-field", "N", "Which of its fields to draw, counted from 0 over the leading axes",
       [&](Text value) { line.plotField = parseNumber("--plot-field", value); }},
      {"--report", "FILE.json", "Write timings, memory and the bytes sent",
       [&](Text value) { line.report = value; }},
      {"--trace", "FILE.json", "Write a timeline of every rank's steps, for Perfetto",
       [&](Text value) { line.trace = value; }},
      {"--timeout", "SECONDS", "How long a rank waits for another; by default 600",
       [&](Text value) { line.timeoutSeconds = parseSeconds("--timeout", value); }},
      {"--explain", "", "Describe the kernels, collectives and costs, and do not run",
       [&](Text) { line.explains = true; }},
      {"--emit-dir", "DIR",
       "Write each kernel as LLVM IR, or as CUDA source and PTX, and do not run",
       [&](Text value) { line.emitFolder = value; }},
      {"--info", "", "Show the version and the back ends that work here",
       [&](Text) { line.showsInfo = true; }},
      {"--help", "", "Show this text", [&](Text) { line.showsHelp = true; }},
      {"-h", "", "", [&](Text) { line.showsHelp = true; }}};
  for (const OptionInfo &option : listCompileOptions()) {
    std::string name = "--" + option.key;
    std::ranges::replace(name, '_', '-');
    if (option.users & OptionInfo::Command)
      flags.push_back({name, option.values, option.help,
                       [&](Text value) { line.compile.set(option.key, value); }});
  }
  return flags;
}

} // namespace

std::string CommandLine::getHelp() {
  std::string help = R"(Usage: sphere-run GRAPH.mlir [options]

Compiles a graph and runs it on files. Rows run north to south, and columns east from longitude 0.
Under mpirun, each process is a rank of the graph's mesh; otherwise the ranks are threads.

)";
  CommandLine unused;
  for (const Flag &flag : listFlags(unused)) {
    constexpr size_t kColumn = 25;
    std::string usage = "  " + flag.name + " " + flag.value;
    usage += usage.size() >= kColumn ? "\n" + std::string(kColumn, ' ')
                                     : std::string(kColumn - usage.size(), ' ');
    if (!flag.help.empty())
      help += usage + flag.help + "\n";
  }
  return help;
}

CommandLine CommandLine::parse(std::span<char *const> arguments) {
  CommandLine line;
  std::vector<Flag> flags = listFlags(line);
  for (size_t i = 0; i < arguments.size(); ++i) {
    llvm::StringRef word = arguments[i];
    if (word == "-" || !word.starts_with("-")) {
      if (!line.graph.empty())
        throw Error("expected one graph, but got '" + line.graph + "' and '" + word.str() + "'");
      line.graph = word;
      continue;
    }
    auto [name, value] = word.split('=');
    auto flag = std::ranges::find(flags, name.str(), &Flag::name);
    if (flag == flags.end())
      throw Error("unknown option '" + word.str() + "'; see --help" +
                  suggest(name, llvm::map_range(flags, [](auto &other) { return other.name; })));
    if (flag->value.empty() && word != name)
      throw Error(flag->name + " takes no value");
    if (!flag->value.empty() && word == name && i + 1 < arguments.size())
      value = arguments[++i];
    if (!flag->value.empty() && value.empty())
      throw Error(flag->name + " needs a value");
    flag->apply(value.str());
  }
  if (line.graph.empty() && !line.showsHelp && !line.showsInfo)
    throw Error("expected a graph; see --help");
  line.compile.onlyPlans = line.explains || !line.emitFolder.empty();
  if (line.compile.plannedRank != 0 && !line.compile.onlyPlans)
    throw Error("--rank needs --explain or --emit-dir");
  return line;
}

} // namespace sphere::run
