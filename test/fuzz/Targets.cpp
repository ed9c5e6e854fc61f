// libFuzzer targets, chosen by `--target=NAME`. An Error is a correct answer to any input.

#include "driver/DiskCache.h"
#include "driver/Program.h"
#include "driver/Workbench.h"
#include "driver/training/Checkpoint.h"
#include "io/Gtx.h"
#include "io/Npy.h"
#include "runtime/Error.h"

#include <fstream>
#include <iostream>
#include <random>

namespace fs = std::filesystem;
using llvm::StringRef;
using namespace sphere;

namespace {

void require(bool holds) {
  if (!holds)
    std::abort();
}

void save(const fs::path &path, StringRef bytes) {
  // Overwriting would wait for the disk.
  fs::remove(path);
  std::ofstream(path, std::ios::binary) << std::string_view(bytes);
}

void readAll(const files::StoredArray &array) {
  uint64_t count = array.isComplex ? 2 : 1;
  for (int64_t extent : array.shape)
    count *= extent;
  for (uint64_t position = 0; position < count; ++position)
    array.at(int64_t(position));
}

/// What parses must print to text that parses.
void fuzzAttribute(StringRef text) {
  Workbench workbench;
  if (mlir::Attribute parsed = workbench.parseAttribute(text);
      parsed && isa<SphereDialect>(parsed.getDialect())) {
    std::string printed;
    llvm::raw_string_ostream(printed) << parsed;
    require(bool(workbench.parseAttribute(printed)));
  }
}

/// What verifies goes through every pass. The length of the text chooses the options.
void fuzzGraph(StringRef text) {
  CompileOptions options;
  options.onlyPlans = true;
  if (text.size() % 2 == 1)
    options.derivations = {"vjp"};
  if (text.size() % 3 == 1)
    options.target = "cuda";
  require(!planProgram(text, "graph", options)->explain().empty());
}

void fuzzCheckpoint(StringRef bytes) {
  runtime::TensorInfo weight{"w", ElementType::F32, {2, 3}, {{2, 3}, {0, 0}}};
  save("checkpoint", bytes);
  training::Checkpoint loaded = training::readCheckpoint("checkpoint", {{weight}, {}});
  require(std::ssize(loaded.tensors.at("w")) == weight.getBytes());
}

/// The input is applied to a valid entry as a mask and a new length.
void fuzzCache(StringRef mask) {
  static DiskCache cache("cache");
  static const auto [path, valid] = [] {
    cache.store("key", "code");
    fs::path entry = *fs::directory_iterator(*fs::directory_iterator("cache"));
    return std::pair(entry,
                     std::string(std::istreambuf_iterator(std::ifstream(entry).rdbuf()), {}));
  }();
  std::string changed = mask.str();
  for (auto [byte, original] : llvm::zip(changed, valid))
    byte = char(byte ^ original);
  save(path, changed);
  require(cache.load("key") == (changed == valid ? std::optional("code") : std::nullopt));
}

/// A graph stays valid only if an extent changes everywhere, which random bytes would not achieve.
std::string changeNumber(StringRef text, std::minstd_rand &random) {
  constexpr std::array kEdges = {"0", "1", "2", "3", "7", "17", "33", "130", "2147483649"};
  std::vector<StringRef> numbers;
  for (StringRef rest = text; !(rest = rest.drop_until(llvm::isDigit)).empty();
       rest = rest.drop_while(llvm::isDigit))
    numbers.push_back(rest.take_while(llvm::isDigit));
  if (numbers.empty())
    return text.str();
  StringRef chosen = numbers[random() % numbers.size()];
  const char *edge = kEdges[random() % kEdges.size()];
  std::string changed;
  const char *copied = text.begin();
  for (StringRef number : numbers)
    if (number == chosen)
      changed.append(std::exchange(copied, number.end()), number.begin()).append(edge);
  return changed.append(copied, text.end());
}

void (*chosenTarget)(StringRef) = nullptr;

} // namespace

// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier)
extern "C" __attribute__((visibility("default"))) const char *__asan_default_options() {
  // LLVM's allocators poison memory in inline code, which its own libraries would not undo.
  return "allow_user_poisoning=0";
}

extern "C" int LLVMFuzzerInitialize(int *count, char ***words) {
  const std::map<std::string, void (*)(StringRef)> targets = {
      {"--target=attribute", fuzzAttribute},
      {"--target=cache", fuzzCache},
      {"--target=checkpoint", fuzzCheckpoint},
      {"--target=graph", fuzzGraph},
      {"--target=gtx", [](StringRef bytes) { readAll(files::parseGtx(bytes)); }},
      {"--target=npy", [](StringRef bytes) { readAll(files::parseNpy(bytes)); }}};
  for (const char *word : std::span(*words, *count))
    if (targets.contains(word))
      chosenTarget = targets.at(word);
  if (!chosenTarget) {
    std::cerr << "run it in a scratch folder, with one of "
              << llvm::join(llvm::make_first_range(targets), " ") << "\n";
    std::exit(1);
  }
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t room);

extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  bool isText = chosenTarget == fuzzGraph || chosenTarget == fuzzAttribute;
  if (!isText || random() % 3 == 0)
    return LLVMFuzzerMutate(data, size, room);
  return changeNumber({data, size}, random).copy(data, room);
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  try {
    chosenTarget({data, size});
  } catch (const Error &error) {
    require(*error.what() != '\0');
  }
  return 0;
}
