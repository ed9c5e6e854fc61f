// A saved file records the options that say what its program computes, and for which machine. With
// those and the graph, any later release can compile it again.

#pragma once

#include "driver/Options.h"
#include "runtime/saved/SavedFile.h"

namespace sphere::saved {

void recordOptions(const CompileOptions &options, About &about);

/// Adds what `file` records and `options` do not say. Unless it `keepsProcessor`, the program is
/// for this machine and is not tuned.
CompileOptions restoreOptions(const SavedFile &file, CompileOptions options, bool keepsProcessor);

/// Throws Error if `options` ask for something that was fixed when `file` was saved.
void checkOnlyLoads(const SavedFile &file, const CompileOptions &options);

} // namespace sphere::saved
