#include "runtime/cuda/Card.h"

#include "runtime/cuda/Driver.h"

namespace sphere::runtime::cuda {

std::optional<Card> Card::find(std::optional<int> device) {
  const Driver *driver = Driver::find();
  if (!driver)
    return std::nullopt;
  Handle context = nullptr;
  driver->getCurrentContext(&context);
  int count = 0;
  driver->countDevices(&count);
  int chosen = 0;
  if (!device && context)
    driver->getContextDevice(&chosen);
  else if (device.value_or(0) < count)
    driver->getDevice(&chosen, device.value_or(0));
  else
    return std::nullopt;
  auto read = [&](int attribute) { return driver->readAttribute(attribute, chosen); };
  // The clocks are in kHz, and memory moves two words in a cycle.
  Card card{driver->readArchitecture(chosen), read(Driver::kMultiprocessorsAttribute),
            read(Driver::kClockAttribute) / 1000,
            int(2e-6 * read(Driver::kMemoryClockAttribute) * read(Driver::kBusWidthAttribute) / 8)};
  // A GPU that shares the memory of its host may report no clock for it.
  return card.megahertz > 0 && card.gigabytesPerSecond > 0 ? std::optional(card) : std::nullopt;
}

} // namespace sphere::runtime::cuda
