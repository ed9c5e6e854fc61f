#include "tools/sphere-run/CommandLine.h"

#include "driver/Workbench.h"
#include "runtime/Error.h"
#include "runtime/Spelling.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <filesystem>
#include <functional>
#include <utility>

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

/// Classic NetCDF cannot count further.
int64_t parseSteps(const std::string &value) {
  int32_t steps = 0;
  if (llvm::StringRef(value).getAsInteger(10, steps) || steps < 1)
    throw Error("--steps takes a whole number from 1 to " + std::to_string(INT32_MAX) +
                ", but got '" + value + "'");
  return steps;
}

files::StepLength parseStepLength(const std::string &value) {
  for (auto [suffix, units] :
       {std::pair("s", "seconds"), {"min", "minutes"}, {"h", "hours"}, {"d", "days"}}) {
    double amount = 0;
    if (llvm::StringRef number = value; number.consume_back(suffix) &&
                                        !number.getAsDouble(amount) && std::isfinite(amount) &&
                                        amount > 0)
      return {amount, units};
  }
  throw Error("--step-length takes a time such as 150s, 20min, 6h or 1d, but got '" + value + "'");
}

void addFeed(std::map<std::string, std::string> &feeds, const std::string &text) {
  auto [result, argument] = llvm::StringRef(text).split('=');
  if (result.empty() || argument.empty())
    throw Error("--feed takes RESULT=ARGUMENT, but got '" + text + "'");
  if (!feeds.try_emplace(argument.str(), result).second)
    throw Error("--feed is given twice for the argument '" + argument.str() + "'");
}

void addSelection(CommandLine &line, const std::string &text) {
  auto [where, entries] = llvm::StringRef(text).split('=');
  auto [name, axis] = where.split(':');
  if (name.empty() || axis.empty() || entries.empty())
    throw Error("--select takes NAME:AXIS=VALUE, but got '" + text + "'");
  files::Selection &selection = line.selections[name.str()].emplace_back(axis.str());
  for (llvm::StringRef entry : llvm::split(entries, ','))
    selection.entries.push_back(entry.trim().str());
}

tables::Grid parseStatedGrid(const std::string &value) {
  try {
    return parseGrid(value);
  } catch (const Error &error) {
    throw Error(
        "--grid takes a grid such as 'healpix, 64' or 'equiangular, 721 x 1440', but got '" +
        value + "'\n" + error.what());
  }
}

void checkRollout(const CommandLine &line) {
  if (line.steps > 0 && line.compile.feeds.empty())
    throw Error("--steps needs --feed RESULT=ARGUMENT, or else all steps would be the same");
  if (line.steps == 0 && !line.compile.feeds.empty() && !line.compile.onlyPlans)
    throw Error("--feed needs --steps N");
  if (!line.stepLength.units.empty() &&
      (line.steps == 0 || llvm::none_of(llvm::make_second_range(line.outputs), files::namesNetCdf)))
    throw Error("--step-length needs --steps, and a result that is written to a NetCDF file");
}

void checkSaving(const CommandLine &line) {
  for (auto [flag, isGiven] : {std::pair("--output", !line.outputs.empty()),
                               {"--output-dir", !line.outputFolder.empty()},
                               {"--plot", !line.plot.empty()},
                               {"--report", !line.report.empty()},
                               {"--trace", !line.trace.empty()},
                               {"--steps", line.steps > 0},
                               {"--explain", line.explains},
                               {"--emit-dir", !line.emitFolder.empty()},
                               {"--rank", line.compile.plannedRank != 0}})
    if (isGiven && !line.savePath.empty())
      throw Error(std::string("--save only writes the program; use ") + flag +
                  " afterwards, on the saved file");
  if (std::error_code ignored; std::filesystem::equivalent(line.graph, line.savePath, ignored) &&
                               !line.graph.ends_with(".so"))
    throw Error("--save would replace the graph '" + line.graph + "'");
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
       "Read the argument NAME from a .npy or .gtx file. For a NetCDF file, write "
       "NAME=FILE:VARIABLE.",
       [&](Text value) { addBinding(line.inputs, "--input", value, "FILE"); }},
      {"--weights", "FILE",
       "Fill the arguments from the tensors of the same names in a .safetensors file. You may give "
       "several files.",
       [&](Text value) { line.weights.push_back(value); }},
      {"--select", "NAME:AXIS=VALUE,...",
       "Read only these entries of an axis of the file for the argument NAME, as in "
       "x:level=500,850 "
       "or x:time=2020-01-31T06. @N stands for the entry at position N.",
       [&](Text value) { addSelection(line, value); }},
      {"--grid", "NAME=GRID",
       "Take the file for the argument NAME to lie on this grid, as in x=healpix,64, whatever its "
       "coordinates say.",
       [&](Text value) { addBinding(line.grids, "--grid", value, "GRID", parseStatedGrid); }},
      {"--fill", "NAME=VALUE",
       "Replace the missing values in the file for the argument NAME by a number, or by nan.",
       [&](Text value) { addBinding(line.fills, "--fill", value, "VALUE", parseFill); }},
      {"--random-inputs", "SEED",
       "Fill every argument that no file gives with standard normal random numbers.",
       [&](Text value) { line.seed = parseNumber("--random-inputs", value); }},
      {"--output", "NAME=FILE",
       "Write the result NAME to a .npy file, or to a NetCDF file that ends in .nc, .cdf or .nc4. "
       "Several results may go into one NetCDF file.",
       [&](Text value) { addBinding(line.outputs, "--output", value, "FILE"); }},
      {"--units", "NAME=TEXT",
       "Record TEXT as the units of the result NAME, in its NetCDF file or its plot.",
       [&](Text value) { addBinding(line.units, "--units", value, "TEXT"); }},
      {"--output-dir", "DIR", "Write every result as DIR/NAME.npy.",
       [&](Text value) { line.outputFolder = value; }},
      {"--steps", "N",
       "Run the graph N times, and write each step as it comes along a new first axis. What is "
       "written survives Ctrl-C.",
       [&](Text value) { line.steps = parseSteps(value); }},
      {"--feed", "RESULT=ARGUMENT",
       "Pass this result of each step to the next step as that argument. You may give several.",
       [&](Text value) { addFeed(line.compile.feeds, value); }},
      {"--step-length", "TIME",
       "Record in NetCDF files that a step stands for this time, such as 150s, 20min, 6h or 1d.",
       [&](Text value) { line.stepLength = parseStepLength(value); }},
      {"--plot", "FILE.png", "Draw a map of the first result that is a real field.",
       [&](Text value) { line.plot = value; }},
      {"--plot-field", "N",
       "Choose which field of that result --plot draws, counted from 0 over its leading axes.",
       [&](Text value) { line.plotField = parseNumber("--plot-field", value); }},
      {"--title", "TEXT", "Write TEXT above the map of --plot, in place of the name of the result.",
       [&](Text value) { line.title = value; }},
      {"--report", "FILE.json",
       "Write the times, the memory use and the bytes that each rank sent.",
       [&](Text value) { line.report = value; }},
      {"--trace", "FILE.json",
       "Write a timeline of every rank's steps, which the viewer Perfetto can open.",
       [&](Text value) { line.trace = value; }},
      {"--timeout", "SECONDS",
       "Give up when a rank has waited this long for another. The default is 600.",
       [&](Text value) { line.timeoutSeconds = parseSeconds("--timeout", value); }},
      {"--explain", "",
       "Print the plan, with its kernels, collectives and costs, instead of running it.",
       [&](Text) { line.explains = true; }},
      {"--emit-dir", "DIR",
       "Write each kernel into DIR instead of running the graph: as LLVM IR for the CPU, or as "
       "CUDA source and PTX for a GPU.",
       [&](Text value) { line.emitFolder = value; }},
      {"--save", "FILE.so",
       "Compile the graph for all ranks of its mesh, and write it to a file instead of running it. "
       "The file also holds the tensors that --weights gives.",
       [&](Text value) { line.savePath = value; }},
      {"--info", "", "Show the version, and which back ends and libraries work on this machine.",
       [&](Text) { line.showsInfo = true; }},
      {"--help", "", "Show this text.", [&](Text) { line.showsHelp = true; }},
      {"-h", "", "", [&](Text) { line.showsHelp = true; }}};
  for (const OptionInfo &option : listCompileOptions()) {
    std::string name = "--" + option.key;
    std::ranges::replace(name, '_', '-');
    if (!(option.users & OptionInfo::Command))
      continue;
    flags.push_back({name, option.isSwitch() ? "" : option.values, option.help, [&](Text value) {
                       line.compile.set(option.key, option.isSwitch() ? "true" : value);
                     }});
  }
  return flags;
}

/// Puts `text` in a column to the right of `usage`, and wraps it there.
std::string layOutHelp(const std::string &usage, llvm::StringRef text) {
  constexpr size_t kColumn = 24;
  constexpr size_t kWidth = 100;
  std::string lines = usage.size() > kColumn ? usage + "\n" : "";
  std::string line = lines.empty() ? usage : "";
  line.resize(kColumn, ' ');
  for (llvm::StringRef word : llvm::split(text, " ")) {
    if (line.size() + 1 + word.size() > kWidth)
      lines += std::exchange(line, std::string(kColumn, ' ')) + "\n";
    line += " " + word.str();
  }
  return lines + line + "\n";
}

} // namespace

std::string CommandLine::getHelp() {
  std::string help = R"(Usage: sphere-run GRAPH.mlir [options]
       sphere-run SAVED.so [options]

Compiles a graph or loads a saved one, runs it on data from files, and prints a summary of each
result.

The rows of a field run from north to south, and its columns east. If the graph has a mesh,
each of its ranks is a thread, or under mpirun a process.

Options:
)";
  CommandLine unused;
  for (const Flag &flag : listFlags(unused)) {
    std::string usage = "  " + flag.name + " " + flag.value;
    if (!flag.help.empty())
      help += layOutHelp(usage, flag.help);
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
    throw Error("expected a graph to run, such as model.mlir; see --help");
  line.compile.onlyPlans = line.explains || !line.emitFolder.empty() || !line.savePath.empty();
  checkSaving(line);
  if (line.compile.plannedRank != 0 && !line.compile.onlyPlans)
    throw Error("--rank needs --explain or --emit-dir, since a run always has all ranks");
  if (!line.title.empty() && line.plot.empty())
    throw Error("--title needs --plot");
  checkRollout(line);
  return line;
}

} // namespace sphere::run
