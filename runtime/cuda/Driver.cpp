#include "runtime/cuda/Driver.h"

#include "runtime/Error.h"

namespace sphere::runtime::cuda {

static constexpr const char *kRemedy =
    "the target cuda needs an NVIDIA GPU with a driver for CUDA 12 or later; without one, use the "
    "target cpu";

Driver::Driver() : Library("the CUDA driver", {"libcuda.so.1"}, kRemedy) {
  if (int status = init.call(0); status != 0)
    throw Error("the CUDA driver does not start: " + describe(status) + "; " + kRemedy);
  getVersion(&version);
}

const Driver &Driver::get() {
  // Never destroyed, since programs may outlive the statics.
  static const Driver *driver = new Driver;
  return *driver;
}

const Driver *Driver::find() {
  try {
    return &get();
  } catch (const Error &) {
    return nullptr;
  }
}

std::string Driver::describe(int status) const {
  const char *text = nullptr;
  getErrorString.call(status, &text);
  return std::string(text ? text : "unknown error") + " (" + std::to_string(status) + ")";
}

std::vector<int> listToolkitVersions() {
  const Driver *driver = Driver::find();
  return driver && driver->version < 13000 ? std::vector{12} : std::vector{13, 12};
}

} // namespace sphere::runtime::cuda
