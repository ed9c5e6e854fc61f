// The functions that make a program from a graph, which only the full library has.

#include "api/c/Program.h"
#include "driver/Workbench.h"
#include "driver/saving/Open.h"
#include "driver/saving/Saver.h"

using namespace sphere;
using namespace sphere::c;

namespace {

CompileOptions readOptions(const char *const *options,
                           std::shared_ptr<runtime::Communicator> communicator) {
  CompileOptions parsed;
  parsed.communicator = std::move(communicator);
  forEachOption(options, [&](const auto &key, const auto &value) { parsed.set(key, value); });
  return parsed;
}

std::string_view requireSource(const char *source, size_t length) {
  return {requireList(source, length, "source").data(), length};
}

std::unique_ptr<Program> plan(const char *source, size_t length, const char *name,
                              const char *const *options,
                              std::shared_ptr<runtime::Communicator> communicator) {
  CompileOptions parsed = readOptions(options, std::move(communicator));
  return planProgram(requireSource(source, length), name ? name : "<graph>", parsed);
}

} // namespace

std::unique_ptr<Program> c::openSaved(const std::shared_ptr<const saved::SavedFile> &file,
                                      const char *const *options,
                                      std::shared_ptr<runtime::Communicator> communicator) {
  return saved::planSaved(file, readOptions(options, std::move(communicator)));
}

sphere_error *sphere_save(const char *source, size_t length, const char *source_name,
                          const char *const *options, const char *const *weight_names,
                          const DLTensor *weights, size_t weight_count, const char *path) {
  return guard([&] {
    saved::Saver saver(requireSource(source, length), source_name ? source_name : "<graph>",
                       readOptions(options, nullptr), &require(path, "path"));
    for (auto [name, tensor] : llvm::zip(requireList(weight_names, weight_count, "weight_names"),
                                         requireList(weights, weight_count, "weights"))) {
      runtime::TensorInfo whole = saver.findArgument(&require(name, "a weight's name"));
      saver.addWeight(name, {static_cast<char *>(bindBuffer(tensor, whole, "weight")),
                             size_t(whole.getBytes())});
    }
    saver.publish();
  });
}

sphere_error *sphere_compile(const char *source, size_t length, const char *source_name,
                             const char *const *options, sphere_program **program) {
  return guard([&] {
    makeProgram(
        nullptr, [&] { return plan(source, length, source_name, options, nullptr); }, program);
  });
}

sphere_error *sphere_compile_sharded(const char *source, size_t length, const char *source_name,
                                     const char *const *options, sphere_communicator *communicator,
                                     sphere_program **program) {
  return guard([&] {
    std::shared_ptr<runtime::Communicator> end = require(communicator, "communicator").end;
    makeProgram(end, [&] { return plan(source, length, source_name, options, end); }, program);
  });
}

/// Internal: if an argument of the graph has an open extent, this reports each argument's name,
/// with its rank if it has such an extent, and otherwise with 0.
extern "C" SPHERE_API sphere_error *
sphere_internal_list_open_inputs(const char *source, size_t length, const char *source_name,
                                 const char *function, void *report) {
  return guard([&] {
    for (const DeclaredInput &input :
         Workbench::listOpenInputs({source, length}, source_name, function))
      reinterpret_cast<void (*)(const char *, int)>(report)(
          input.name.c_str(),
          mlir::ShapedType::isDynamicShape(input.shape) ? int(input.shape.size()) : 0);
  });
}

/// Internal: `sphere_compile_sharded` for a graph that all ranks have compiled together before. It
/// sends nothing, so each rank may drop a program, and make it again, at a time of its own.
extern "C" SPHERE_API sphere_error *sphere_internal_compile_again(const char *source, size_t length,
                                                                  const char *source_name,
                                                                  const char *const *options,
                                                                  sphere_communicator *communicator,
                                                                  sphere_program **program) {
  return guard([&] {
    std::shared_ptr<runtime::Communicator> end = require(communicator, "communicator").end;
    sphere_program *&result = require(program, "program");
    std::string explanation;
    std::unique_ptr<Program> compiled = Program::compile(
        nullptr, [&] { return plan(source, length, source_name, options, end); }, explanation);
    compiled->getExecutable().reconnect();
    result = new sphere_program{std::move(compiled), std::move(explanation), end};
  });
}
