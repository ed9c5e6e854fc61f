#include "driver/training/Checkpoint.h"

#include "driver/training/Shards.h"
#include "runtime/Error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"

using sphere::runtime::TensorInfo;

namespace sphere::training {
namespace {

constexpr const char *kVersion = "1";
constexpr const char *kVersionKey = "sphere.checkpoint_version";
constexpr const char *kChecksumKey = "sphere.crc32";
constexpr const char *kStepsName = "sphere.steps";
constexpr const char *kLearningRateName = "sphere.learning_rate";

std::string getStoredType(const TensorInfo &tensor) {
  return llvm::StringRef(getName(tensor.element)).upper();
}

std::string describe(const std::string &type, const std::vector<int64_t> &shape) {
  return type + "[" +
         llvm::join(llvm::map_range(shape, [](int64_t n) { return std::to_string(n); }), ", ") +
         "]";
}

/// The format itself would not notice a changed number.
std::string getChecksum(const Safetensors &file) {
  uint32_t checksum = 0;
  for (const auto &[name, tensor] : file.tensors)
    checksum = llvm::crc32(checksum, llvm::arrayRefFromStringRef(tensor.bytes));
  return std::to_string(checksum);
}

void checkVersionAndChecksum(std::map<std::string, std::string> metadata,
                             const std::string &checksum) {
  if (const std::string &version = metadata[kVersionKey]; version != kVersion)
    throw Error(std::string("this release of sphere reads checkpoints of version ") + kVersion +
                ", but it has version " + quote(version));
  if (metadata[kChecksumKey] != checksum)
    throw Error("it is corrupt: its tensors do not match its checksum");
}

/// Gives weights from elsewhere the type of the model's, as PyTorch's `load_state_dict` does.
void convert(StoredTensor &stored, const TensorInfo &part) {
  if (stored.type == "C64" && part.isComplex) {
    stored.type = "F32";
    stored.shape.push_back(2);
  }
  TensorInfo whole = part.getWhole();
  if (stored.type == getStoredType(whole) || stored.shape != whole.shape ||
      !llvm::is_contained({"F16", "BF16", "F32", "F64"}, stored.type))
    return;
  std::string bytes(whole.getBytes(), '\0');
  whole.visit(bytes.data(), [&](auto numbers) {
    llvm::copy(decodeNumbers(stored.type, stored.bytes), numbers.begin());
  });
  stored = {getStoredType(whole), whole.shape, std::move(bytes)};
}

/// Removes a tensor from `file`, and returns its bytes.
std::string take(Safetensors &file, const std::string &name, const std::string &type,
                 const std::vector<int64_t> &shape) {
  auto found = file.tensors.extract(name);
  if (!found)
    throw Error("it does not fit the model and its optimiser: it has no tensor '" + name + "'");
  StoredTensor &stored = found.mapped();
  if (stored.type != type || stored.shape != shape)
    throw Error("it does not fit the model: '" + name + "' must be " + describe(type, shape) +
                ", but is " + describe(stored.type, stored.shape));
  return std::move(stored.bytes);
}

Checkpoint::Progress takeProgress(Safetensors &file) {
  checkVersionAndChecksum(file.metadata, getChecksum(file));
  Checkpoint::Progress progress{fromBytes<int64_t>(take(file, kStepsName, "I64", {})),
                                fromBytes<double>(take(file, kLearningRateName, "F64", {}))};
  if (progress.steps < 0 || progress.steps > int64_t(1) << 62 ||
      !std::isfinite(progress.learningRate) || progress.learningRate < 0)
    throw Error("it is corrupt: its number of steps or its learning rate is out of range");
  return progress;
}

void addIfAbsent(Safetensors &file, const OptionalState &state) {
  if (llvm::any_of(state.tensors,
                   [&](const TensorInfo &one) { return file.tensors.contains(one.name); }))
    return;
  for (const TensorInfo &tensor : state.tensors) {
    TensorInfo whole = tensor.getWhole();
    std::string bytes(whole.getBytes(), '\0');
    if (tensor.name == state.mark)
      whole.visit(bytes.data(), [](auto numbers) { numbers[0] = 1; });
    file.tensors[tensor.name] = {getStoredType(whole), whole.shape, std::move(bytes)};
  }
}

Checkpoint unpack(Safetensors file, const HeldTensors &held) {
  Checkpoint checkpoint;
  auto takeAll = [&](const std::vector<TensorInfo> &tensors) {
    for (const TensorInfo &tensor : tensors)
      checkpoint.tensors[tensor.name] =
          take(file, tensor.name, getStoredType(tensor), tensor.shard.globalShape);
  };
  if (file.metadata.contains(kVersionKey)) {
    checkpoint.progress = takeProgress(file);
    for (const OptionalState &state : held.optional)
      addIfAbsent(file, state);
  } else {
    for (const TensorInfo &weight : held.weights)
      if (auto found = file.tensors.find(weight.name); found != file.tensors.end())
        convert(found->second, weight);
  }
  takeAll(held.weights);
  if (checkpoint.progress)
    takeAll(held.state);
  if (!file.tensors.empty())
    throw Error("it does not fit the model and its optimiser: it also has a tensor " +
                quote(file.tensors.begin()->first) +
                (checkpoint.progress
                     ? ""
                     : ", but a file that is not a checkpoint of sphere may hold only weights"));
  return checkpoint;
}

} // namespace

void writeCheckpoint(const std::filesystem::path &path, const HeldTensors &held,
                     Checkpoint checkpoint) {
  Safetensors file;
  for (const TensorInfo &tensor : llvm::concat<const TensorInfo>(held.weights, held.state))
    file.tensors[tensor.name] = {getStoredType(tensor), tensor.shard.globalShape,
                                 std::move(checkpoint.tensors.at(tensor.name))};
  file.tensors[kStepsName] = {"I64", {}, toBytes(checkpoint.progress->steps)};
  file.tensors[kLearningRateName] = {"F64", {}, toBytes(checkpoint.progress->learningRate)};
  file.metadata = {{kVersionKey, kVersion}, {kChecksumKey, getChecksum(file)}};
  writeSafetensors(path, file);
}

Checkpoint readCheckpoint(const std::filesystem::path &path, const HeldTensors &held) {
  try {
    return unpack(readSafetensors(path), held);
  } catch (const Error &error) {
    throw Error("cannot load '" + path.string() + "': " + error.what());
  }
}

void verifyIfCheckpoint(SafetensorsReader &file) {
  constexpr int64_t kStretchBytes = 1 << 22;
  if (!file.metadata.contains(kVersionKey))
    return;
  uint32_t checksum = 0;
  for (const auto &[name, entry] : file.entries)
    for (int64_t at = 0; at < entry.place.size(); at += kStretchBytes) {
      std::string bytes = file.read(entry, {at, std::min(at + kStretchBytes, entry.place.size())});
      checksum = llvm::crc32(checksum, llvm::arrayRefFromStringRef(bytes));
    }
  checkVersionAndChecksum(file.metadata, std::to_string(checksum));
}

} // namespace sphere::training
