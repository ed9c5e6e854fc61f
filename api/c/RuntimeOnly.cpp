// What libsphere-runtime has in place of the compiler.

#include "api/c/Program.h"
#include "runtime/Spelling.h"
#include "runtime/cpu/Cores.h"
#include "runtime/cpu/ThreadPool.h"
#include "runtime/saved/SavedProgram.h"

namespace sphere::c {

static void setLoadOption(runtime::LoadOptions &options, const std::string &key,
                          const std::string &value) {
  if (key == "threads")
    options.threads = int(parseInteger(key, value, 1, runtime::kMaxThreads));
  else if (key == "workspace")
    options.reservesWorkspace = parseChoice(key, value, {"own", "lent"}) == 0;
  else if (key == "device")
    options.device = int(parseInteger(key, value, 0, runtime::cuda::kMaxDevice));
  else if (key == "transport")
    options.transport =
        runtime::cuda::TransportKind(parseChoice(key, value, {"best", "nccl", "host"}));
  else if (key != "recompile" || value != "false")
    throw Error("libsphere-runtime has no compiler, and takes only the options threads, "
                "workspace, device and transport, but got '" +
                key + "'");
}

std::unique_ptr<Program> openSaved(const std::shared_ptr<const saved::SavedFile> &file,
                                   const char *const *options,
                                   std::shared_ptr<runtime::Communicator> communicator) {
  runtime::LoadOptions parsed{.threads = runtime::countOwnCores(communicator.get())};
  parsed.communicator = std::move(communicator);
  forEachOption(options,
                [&](const auto &key, const auto &value) { setLoadOption(parsed, key, value); });
  return saved::openProgram(file, parsed);
}

} // namespace sphere::c

// These two let the Fortran module, which names them, link with either library.
sphere_error *sphere_compile(const char *, size_t, const char *, const char *const *,
                             sphere_program **) {
  return sphere::c::guard([] {
    throw sphere::Error("libsphere-runtime has no compiler; link libsphere instead, or save the "
                        "program with sphere-run --save and load that");
  });
}

sphere_error *sphere_compile_sharded(const char *source, size_t length, const char *source_name,
                                     const char *const *options, sphere_communicator *,
                                     sphere_program **program) {
  return sphere_compile(source, length, source_name, options, program);
}
