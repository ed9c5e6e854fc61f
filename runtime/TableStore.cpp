#include "runtime/TableStore.h"

#include <map>
#include <mutex>

namespace sphere::runtime {

std::shared_ptr<const HostBuffer> acquireTable(const Table &table) {
  static std::mutex mutex;
  static std::map<tables::Recipe, std::weak_ptr<const HostBuffer>> live;
  bool isShared = !std::holds_alternative<tables::BlobRecipe>(table.recipe.content);
  if (isShared) {
    std::scoped_lock lock(mutex);
    std::erase_if(live, [](const auto &entry) { return entry.second.expired(); });
    if (auto found = live.find(table.recipe); found != live.end())
      if (auto buffer = found->second.lock())
        return buffer;
  }
  auto buffer = std::make_shared<const HostBuffer>(table.bytes);
  tables::fillTable(table.recipe, buffer->data());
  if (isShared) {
    std::scoped_lock lock(mutex);
    live[table.recipe] = buffer;
  }
  return buffer;
}

} // namespace sphere::runtime
