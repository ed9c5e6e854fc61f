#include "runtime/cuda/Compiler.h"

#include "runtime/Error.h"

#include <algorithm>
#include <memory>

namespace sphere::runtime::cuda {
namespace {

std::vector<std::string> listFiles() {
  std::vector<std::string> files;
  for (int version : listToolkitVersions())
    files.push_back("libnvrtc.so." + std::to_string(version));
  return files;
}

/// The kernels fuse multiplies and adds where they mean to, and nowhere else. The warnings that are
/// off are about unused names, which generated code has.
std::vector<std::string> listOptions(int architecture) {
  return {"--gpu-architecture=sm_" + std::to_string(architecture), "--std=c++17", "--fmad=false",
          "--diag-suppress=177,550", "--ptxas-options=-v"};
}

} // namespace

Nvrtc::Nvrtc()
    : Library(
          "NVRTC", listFiles(),
          "install a CUDA toolkit, of version 12 or 13 and no newer than the driver, or name the "
          "folders of its libraries in SPHERE_CUDA_LIBRARY_PATH") {
  int major = 0;
  int minor = 0;
  getVersion(&major, &minor);
  version = std::to_string(major) + "." + std::to_string(minor);
  // NVRTC opens this by its bare name, which fails if its folder is not on the loader's path.
  preloadNeighbour("libnvrtc-builtins.so." + version);
  int count = 0;
  countArchitectures(&count);
  architectures.resize(count);
  getArchitectures(architectures.data());
}

const Nvrtc &Nvrtc::get() {
  static const Nvrtc *nvrtc = new Nvrtc;
  return *nvrtc;
}

void Nvrtc::checkArchitecture(int architecture) const {
  if (std::ranges::count(architectures, architecture) > 0)
    return;
  std::string known;
  for (int number : architectures)
    known += " sm_" + std::to_string(number);
  throw Error("NVRTC " + version + " cannot compile for sm_" + std::to_string(architecture) +
              ", only for" + known + "; use a toolkit that supports this GPU");
}

std::string Nvrtc::identify(std::span<const Header> headers, int architecture) const {
  std::string text = "NVRTC " + version + "\n";
  for (const std::string &option : listOptions(architecture))
    text += option + "\n";
  for (const Header &header : headers)
    text.append(header.name).append("\n").append(header.text);
  return text;
}

CompiledKernel Nvrtc::compile(const std::string &source, std::span<const Header> headers,
                              int architecture) const {
  checkArchitecture(architecture);
  std::vector<const char *> names;
  std::vector<const char *> texts;
  for (const Header &header : headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  Handle program = nullptr;
  createProgram(&program, source.c_str(), "kernel.cu", int(headers.size()), texts.data(),
                names.data());
  std::unique_ptr<Handle, int (*)(Handle *)> owner(&program, destroyProgram.call);
  auto fetch = [&](const auto &getSize, const auto &getBytes, bool isText) {
    size_t size = 0;
    getSize(program, &size);
    std::string bytes(size, '\0');
    getBytes(program, bytes.data());
    return isText ? bytes.substr(0, bytes.find('\0')) : bytes;
  };

  std::vector<std::string> options = listOptions(architecture);
  std::vector<const char *> words(options.size());
  std::ranges::transform(options, words.begin(), &std::string::c_str);
  int status = compileProgram.call(program, int(words.size()), words.data());
  std::string log = fetch(getLogSize, getLog, true);
  if (status != 0)
    throw Error(
        "NVRTC " + version + " failed to compile a kernel for sm_" + std::to_string(architecture) +
        " (" + describe(status) +
        "); unless the log blames the toolkit's files, this is a fault of sphere: report it "
        "with the sources that sphere-run --emit-dir writes\n" +
        log);
  return {fetch(getCubinSize, getCubin, false), fetch(getPtxSize, getPtx, true), log};
}

} // namespace sphere::runtime::cuda
