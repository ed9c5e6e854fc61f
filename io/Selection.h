#pragma once

#include "io/StoredArray.h"

namespace sphere::files {

/// Keeps the entries of one axis that `selection` names, in its order. Throws Error.
void select(StoredArray &array, const Selection &selection);

} // namespace sphere::files
