#pragma once

#include "api/c/Boundary.h"
#include "runtime/Program.h"
#include "runtime/saved/SavedFile.h"

struct sphere_program {
  std::unique_ptr<sphere::Program> program;
  std::string explanation;
  std::shared_ptr<sphere::runtime::Communicator> communicator;
};

namespace sphere::c {

/// Plans, loads and connects a program for the host. All ranks of `communicator` call this; it may
/// be null.
void makeProgram(const std::shared_ptr<runtime::Communicator> &communicator,
                 const std::function<std::unique_ptr<Program>()> &planOwn,
                 sphere_program **program);

/// Each library has its own, since only the full one can compile the file's graph again.
std::unique_ptr<Program> openSaved(const std::shared_ptr<const saved::SavedFile> &file,
                                   const char *const *options,
                                   std::shared_ptr<runtime::Communicator> communicator);

} // namespace sphere::c
