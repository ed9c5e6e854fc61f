#include "runtime/plan/TableStore.h"

#include <map>
#include <mutex>

namespace sphere::runtime {

static std::mutex liveMutex;
static std::map<tables::Recipe, std::weak_ptr<const HostBuffer>> liveTables;

std::shared_ptr<const HostBuffer> findTable(const tables::Recipe &recipe) {
  std::scoped_lock lock(liveMutex);
  auto found = liveTables.find(recipe);
  return found == liveTables.end() ? nullptr : found->second.lock();
}

std::shared_ptr<const HostBuffer> acquireTable(const Table &table) {
  if (std::shared_ptr<const HostBuffer> live = findTable(table.recipe))
    return live;
  auto buffer = std::make_shared<const HostBuffer>(table.bytes);
  tables::fillTable(table.recipe, buffer->data());
  if (table.recipe.isCommon()) {
    std::scoped_lock lock(liveMutex);
    std::erase_if(liveTables, [](const auto &entry) { return entry.second.expired(); });
    liveTables[table.recipe] = buffer;
  }
  return buffer;
}

} // namespace sphere::runtime
