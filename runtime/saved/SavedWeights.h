#pragma once

#include "runtime/plan/Plan.h"
#include "runtime/saved/SavedFile.h"

namespace sphere::saved {

/// Turns the arguments whose values `file` holds into tables, so that the host does not pass them.
/// Their values are read, and checked, when the plan is loaded.
void bindWeights(runtime::Plan &plan, const std::shared_ptr<const SavedFile> &file);

} // namespace sphere::saved
