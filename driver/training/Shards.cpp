#include "driver/training/Shards.h"

#include "runtime/Error.h"

#include "llvm/Support/xxhash.h"

#include <map>

using sphere::runtime::BlockCopy;
using sphere::runtime::Communicator;
using sphere::runtime::Selection;
using sphere::runtime::TensorInfo;

namespace sphere::training {
namespace {

/// The interval of each axis.
std::string encodePlace(const TensorInfo &part) {
  std::string place;
  for (size_t axis = 0; axis < part.shape.size(); ++axis)
    place += toBytes(Interval{part.shard.offset[axis], part.shard.offset[axis] + part.shape[axis]});
  return place;
}

Selection decodePlace(const TensorInfo &tensor, std::string_view place) {
  Selection selection{tensor.shard.globalShape, {}};
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis)
    selection.positions.push_back({fromBytes<Interval>(place.substr(axis * sizeof(Interval)))});
  return selection;
}

} // namespace

std::string gatherWhole(Communicator &communicator, const TensorInfo &part,
                        std::string_view bytes) {
  std::string place = encodePlace(part);
  bool sends = part.shard.replica == 0 && !bytes.empty();
  std::vector<std::string> messages = communicator.gather(sends ? place + std::string(bytes) : "");
  std::string whole(communicator.getRank() == 0 ? part.getWhole().getBytes() : 0, '\0');
  for (const std::string &message : messages) {
    if (message.empty())
      continue;
    Selection to = decodePlace(part, message);
    BlockCopy(Selection::whole(to.getSizes()), to, part.element)
        .run(message.data() + place.size(), whole.data(), /*threads=*/1);
  }
  return whole;
}

std::string scatterWhole(Communicator &communicator, const TensorInfo &part, std::string whole) {
  whole = communicator.broadcast(std::move(whole));
  std::string bytes(part.getBytes(), '\0');
  if (!bytes.empty())
    BlockCopy(decodePlace(part, encodePlace(part)), Selection::whole(part.shape), part.element)
        .run(whole.data(), bytes.data(), /*threads=*/1);
  return bytes;
}

void checkReplicasAgree(Communicator &communicator, const TensorInfo &part,
                        std::string_view bytes) {
  uint64_t hash = llvm::xxh3_64bits(llvm::StringRef(bytes));
  std::vector<std::string> messages = communicator.gather(toBytes(hash) + encodePlace(part));
  std::map<std::string, size_t> firstHolders;
  std::string problem;
  for (size_t rank = 0; rank < messages.size() && problem.empty(); ++rank) {
    size_t first = firstHolders.emplace(messages[rank].substr(sizeof(hash)), rank).first->second;
    if (messages[first] != messages[rank])
      problem = "ranks " + std::to_string(first) + " and " + std::to_string(rank) +
                " hold the same part of '" + part.name +
                "', but give it different values; draw them from one seed";
  }
  if (problem = communicator.broadcast(problem); !problem.empty())
    throw Error(problem);
}

} // namespace sphere::training
