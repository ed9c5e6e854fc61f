#include "tools/sphere-run/Source.h"

#include "driver/saving/Open.h"
#include "runtime/saved/Format.h"
#include "tools/sphere-run/InputShapes.h"
#include "tools/sphere-run/Inputs.h"

#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Support/FileSystem.h"

namespace sphere::run {

/// A pipe can be read only once, so only a regular file is looked into.
static bool namesSavedProgram(const std::string &path) {
  llvm::file_magic kind;
  return path.ends_with(".so") ||
         (llvm::sys::fs::is_regular_file(path) && !llvm::identify_magic(path, kind) &&
          kind == llvm::file_magic::elf_shared_object);
}

Source::Source(CommandLine &line) : name(line.graph) {
  // A saved program must serve any file.
  if (line.savePath.empty())
    line.compile.fileInputs = findFirstLongitudes(line);
  if (namesSavedProgram(line.graph)) {
    saved = std::make_shared<saved::SavedFile>(line.graph);
    name = saved::nameGraph(*saved);
    if (!line.compile.given.contains("target"))
      line.compile.target = saved->get("target");
    return;
  }
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(line.graph);
  if (!file)
    throw Error("cannot read '" + line.graph + "': " + file.getError().message());
  text = std::move(*file);
  guesses = completeShapes(line, text->getBuffer());
}

std::string_view Source::getGraph() const {
  return saved ? saved->read(saved::kGraphSection) : std::string_view(text->getBuffer());
}

std::unique_ptr<Program> Source::plan(const CompileOptions &options) const {
  return saved ? saved::planSaved(saved, options) : planProgram(getGraph(), name, options);
}

int64_t Source::countRanks(const CompileOptions &options) const {
  return saved ? saved::countRanks(*saved, options) : sphere::countRanks(getGraph(), name, options);
}

} // namespace sphere::run
