#include "runtime/saved/SavedWeights.h"

#include "runtime/saved/Format.h"

namespace sphere::saved {
namespace {

using runtime::BufferRef;
using runtime::TensorInfo;

template <typename Visit> void forEachBuffer(runtime::Plan &plan, Visit visit) {
  for (runtime::Step &step : plan.steps)
    std::ranges::for_each(step.arguments, visit);
  for (runtime::Exchange &exchange : plan.exchanges) {
    for (auto *moves : {&exchange.packs, &exchange.ownMoves, &exchange.unpacks})
      for (runtime::Move &move : *moves)
        visit(move.from);
    for (runtime::Packet &packet : exchange.sends)
      visit(packet.buffer);
  }
  for (runtime::Loop &loop : plan.loops) {
    for (runtime::Loop::Carried &carried : loop.carried)
      visit(carried.initial);
    for (runtime::Loop::Stack &stack : loop.scanned)
      visit(stack.whole);
  }
}

/// Of the terms of a partial sum, the first gets the values.
void copyShard(std::span<const char> whole, const TensorInfo &part, void *to) {
  if (part.shard.term != 0 || part.getBytes() == 0)
    return;
  runtime::Selection from{part.shard.globalShape};
  for (size_t axis = 0; axis < part.shape.size(); ++axis)
    from.positions.push_back(
        {{part.shard.offset[axis], part.shard.offset[axis] + part.shape[axis]}});
  runtime::BlockCopy(from, runtime::Selection::whole(part.shape), part.element)
      .run(whole.data(), to, 1);
}

runtime::Table makeTable(const std::shared_ptr<const SavedFile> &file, size_t number,
                         const TensorInfo &part, bool checks) {
  auto read = [=](void *table) {
    std::string_view whole = file->read(nameWeightSection(number), checks);
    if (std::ssize(whole) != part.getWhole().getBytes())
      file->fail("its weight '" + part.name + "' does not have the size of that argument");
    copyShard(whole, part, table);
  };
  auto shared = std::make_shared<const std::function<void(void *)>>(read);
  return {{tables::WeightRecipe{part.name, part.getBytes(), shared}, part.element},
          part.getBytes()};
}

} // namespace

void bindWeights(runtime::Plan &plan, const std::shared_ptr<const SavedFile> &file) {
  std::vector<std::string> names = file->list("weight");
  std::vector<TensorInfo> left;
  std::vector<BufferRef> places;
  for (const TensorInfo &input : plan.signature.inputs) {
    size_t number = std::ranges::find(names, input.name) - names.begin();
    if (number == names.size()) {
      places.push_back({BufferRef::Space::Input, std::ssize(left)});
      left.push_back(input);
      continue;
    }
    // A hash needs all of a weight, so the ranks share that reading.
    bool checks = number % plan.bytesSent.size() == size_t(plan.rank);
    places.push_back({BufferRef::Space::Table, std::ssize(plan.tables)});
    plan.tables.push_back(makeTable(file, number, input, checks));
  }
  if (left.size() + names.size() != places.size())
    file->fail("it holds a weight for which the graph has no argument");
  plan.signature.inputs = std::move(left);
  forEachBuffer(plan, [&](BufferRef &buffer) {
    if (buffer.space == BufferRef::Space::Input)
      buffer = places[buffer.position];
  });
  for (TensorInfo &output : plan.signature.outputs)
    if (output.updates) {
      BufferRef place = places[*output.updates];
      output.updates =
          place.space == BufferRef::Space::Input ? std::optional(place.position) : std::nullopt;
    }
}

} // namespace sphere::saved
