#pragma once

#include <string>

namespace sphere::runtime::cuda {

/// A line for the target and one for each library: whether it works here, or why not.
std::string describeSupport();

} // namespace sphere::runtime::cuda
