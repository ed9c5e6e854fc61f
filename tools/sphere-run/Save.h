#pragma once

#include "tools/sphere-run/Source.h"

namespace sphere::run {

/// Does what `--save` asks, and prints what the file holds. Throws Error.
void save(const CommandLine &line, const Source &source);

} // namespace sphere::run
