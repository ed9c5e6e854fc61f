#include "tools/sphere-run/Weights.h"

#include "dialect/ir/Dialect.h"
#include "driver/training/Checkpoint.h"
#include "runtime/Error.h"
#include "runtime/Spelling.h"
#include "tools/sphere-run/Inputs.h"
#include "tools/sphere-run/ShardRows.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cstring>

using sphere::runtime::TensorInfo;
using sphere::training::quote;
using Entry = sphere::training::SafetensorsReader::Entry;

namespace sphere::run {
namespace {

constexpr int64_t kValuesPerRead = 1 << 18;

/// The same bytes as real numbers. A complex argument has a last axis of 2 already.
Entry viewAsReal(Entry entry, const TensorInfo &whole) {
  if (entry.type == "C64" && !whole.isComplex)
    throw Error("it is complex, but the graph expects real numbers");
  std::vector<int64_t> given = entry.shape;
  bool lacksPairs = whole.isComplex && entry.type != "C64";
  if (entry.type == "C64") {
    entry.type = "F32";
    entry.shape.push_back(2);
  }
  if (dropLeadingOnes(entry.shape) != dropLeadingOnes(whole.shape))
    throw Error("its shape is " + (given.empty() ? "that of a scalar" : formatShape(given)) +
                ", but the graph expects " + whole.getTypeName() +
                (lacksPairs ? ", as C64 or with a last axis of 2" : ""));
  return entry;
}

/// Returns the numbers in `bytes` as `element`.
std::string convertStored(std::string bytes, const std::string &type, ElementType element) {
  if (llvm::StringRef(type).equals_insensitive(getName(element)))
    return bytes;
  std::vector<double> numbers = training::decodeNumbers(type, bytes);
  bytes.resize(numbers.size() * getBytes(element));
  TensorInfo{"", element, {std::ssize(numbers)}}.visit(bytes.data(), [&](auto converted) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      converted[i] = numbers[i];
      if (std::isinf(double(converted[i])) && std::isfinite(numbers[i]))
        throw Error(llvm::formatv("it holds {0:E2}, which is too large for {1}", numbers[i],
                                  getName(element)));
    }
  });
  return bytes;
}

/// A name from a file may hold any character.
std::string suggestUnused(const std::string &argument, std::vector<std::string> unused) {
  std::erase_if(unused, [](const std::string &name) { return quote(name) != "'" + name + "'"; });
  return suggest(argument, unused);
}

} // namespace

Weights::Weights(const CommandLine &line, const Program &program) {
  for (const TensorInfo &argument : program.getSignature().inputs) {
    arguments.insert(argument.name);
    if (!line.inputs.contains(argument.name))
      unfilled.insert(argument.name);
  }
  for (const std::string &path : line.weights) {
    try {
      files.push_back({path, training::SafetensorsReader(path)});
      // That reads the whole file, so one rank does it for all.
      if (!program.getPlan() || program.getPlan()->rank == 0)
        training::verifyIfCheckpoint(files.back().reader);
    } catch (const Error &error) {
      throw Error("cannot read the weights in '" + path + "': " + error.what());
    }
    assign(files.size() - 1, line);
  }
}

void Weights::assign(size_t index, const CommandLine &line) {
  File &file = files[index];
  for (const auto &[name, entry] : file.reader.entries) {
    if (!arguments.contains(name)) {
      // A checkpoint keeps the optimiser's state under such names.
      if (!name.starts_with("sphere."))
        file.unused.push_back(name);
      continue;
    }
    if (line.inputs.contains(name))
      throw Error("input '" + name + "' is given twice, by --input and in '" + file.path + "'");
    if (auto [first, isNew] = sources.try_emplace(name, index); !isNew)
      throw Error("input '" + name + "' is given twice, in '" + files[first->second].path +
                  "' and in '" + file.path + "'");
    unfilled.erase(name);
    ++file.usedCount;
  }
}

void Weights::read(const TensorInfo &argument, void *data) {
  File &file = files[sources.at(argument.name)];
  TensorInfo whole = argument.getWhole();
  try {
    Entry entry = viewAsReal(file.reader.entries.at(argument.name), whole);
    int64_t storedBytes = training::getElementBytes(entry.type);
    int64_t bytes = getBytes(argument.element);
    // Of the terms of a partial sum, the first gets the values.
    int64_t count = argument.shard.term == 0 ? whole.getElementCount() : 0;
    for (int64_t begin = 0; begin < count; begin += kValuesPerRead) {
      int64_t end = std::min(count, begin + kValuesPerRead);
      Interval local{countBefore(argument, begin), countBefore(argument, end)};
      if (local.empty())
        continue;
      std::string stretch =
          convertStored(file.reader.read(entry, {begin * storedBytes, end * storedBytes}),
                        entry.type, argument.element);
      auto copy = [&](Interval row, int64_t global) {
        std::memcpy(static_cast<char *>(data) + row.begin * bytes,
                    &stretch[(global - begin) * bytes], row.size() * bytes);
      };
      if (local.size() == end - begin)
        copy(local, begin);
      else
        forEachRow(argument, local, copy);
    }
  } catch (const Error &error) {
    throw Error("cannot read the weight '" + argument.name + "' in '" + file.path +
                "': " + error.what());
  }
}

std::string Weights::explainAbsence(const std::string &argument) const {
  std::vector<std::string> paths, unused;
  for (const File &file : files) {
    paths.push_back("'" + file.path + "'");
    llvm::append_range(unused, file.unused);
  }
  return "it has no --input, and is not in " + llvm::join(paths, " or ") +
         suggestUnused(argument, unused);
}

std::string Weights::summarise() const {
  std::string text;
  for (const File &file : files)
    text += llvm::formatv("read {0} weight{1} from {2}\n", file.usedCount,
                          file.usedCount == 1 ? "" : "s", file.path);
  return text;
}

std::string Weights::listWarnings() const {
  std::string text;
  for (const File &file : files) {
    if (file.unused.empty())
      continue;
    // One that looks like a misspelling is the one to name.
    auto misspelt = llvm::find_if(
        file.unused, [&](const std::string &name) { return !suggest(name, unfilled).empty(); });
    const std::string &name = misspelt == file.unused.end() ? file.unused.front() : *misspelt;
    text += llvm::formatv(
        "sphere-run: warning: the graph has no input for the tensor {0} in '{1}'{2}{3}\n",
        quote(name), file.path,
        file.unused.size() == 1 ? ""
                                : ", nor for " + std::to_string(file.unused.size() - 1) + " more",
        suggest(name, unfilled));
  }
  return text;
}

} // namespace sphere::run
