#pragma once

#include "driver/Program.h"
#include "runtime/saved/SavedFile.h"

namespace sphere::saved {

/// The program that `file` holds. If another version of sphere saved it, or the options say so, it
/// is planned again from its graph. Throws Error.
std::unique_ptr<Program> planSaved(const std::shared_ptr<const SavedFile> &file,
                                   const CompileOptions &options);

/// The ranks of that program.
int64_t countRanks(const SavedFile &file, const CompileOptions &options);

/// What diagnostics call the graph in `file`.
inline std::string nameGraph(const SavedFile &file) { return file.path + "(graph)"; }

} // namespace sphere::saved
