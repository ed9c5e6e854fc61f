#include "codegen/cpu/machine/Link.h"

#include "codegen/cpu/builder/Builder.h"
#include "runtime/Error.h"
#include "runtime/saved/Format.h"

#include "llvm/ExecutionEngine/JITLink/aarch64.h"
#include "llvm/ExecutionEngine/JITLink/x86_64.h"

namespace sphere::cpu {
namespace {

namespace jitlink = llvm::jitlink;
using llvm::orc::ExecutorAddr;

[[noreturn]] void refuseToLink(const std::string &problem) {
  throw Error("internal error: a kernel could not be linked: " + problem);
}

class KernelLinker {
public:
  KernelLinker(jitlink::LinkGraph &graph, LinkedKernels &linked) : graph(graph), linked(linked) {}

  void run() {
    // Kernels throw nothing, so they need no tables for unwinding.
    for (jitlink::Section &section : graph.sections())
      if (section.getName().starts_with(".text") || section.getName().starts_with(".rodata"))
        llvm::append_range(blocks, section.blocks());
    // The stubs join the list.
    for (jitlink::Block *block : std::vector(blocks))
      for (jitlink::Edge &edge : block->edges())
        if (edge.getTarget().isExternal())
          edge.setTarget(getStub(edge.getTarget()));
    uint64_t end = place();
    linked.code.resize(end - saved::kCodeAddress);
    for (jitlink::Block *block : blocks)
      copy(*block);
    listFunctions();
  }

private:
  jitlink::Symbol &getStub(jitlink::Symbol &external) {
    jitlink::Symbol *&stub = stubs[&external];
    if (stub)
      return *stub;
    llvm::StringRef name = *external.getName();
    size_t slot = llvm::find(linked.imports, name) - linked.imports.begin();
    if (slot == linked.imports.size())
      linked.imports.push_back(name.str());
    jitlink::Symbol &pointer =
        graph.addAbsoluteSymbol(graph.intern(("import." + name).str()), ExecutorAddr(8 * slot), 8,
                                jitlink::Linkage::Strong, jitlink::Scope::Local, /*IsLive=*/true);
    stub = &(isArm ? jitlink::aarch64::createAnonymousPointerJumpStub
                   : jitlink::x86_64::createAnonymousPointerJumpStub)(graph, stubSection, pointer);
    blocks.push_back(&stub->getBlock());
    return *stub;
  }

  uint64_t place() {
    constexpr uint64_t kCacheLine = 64;
    uint64_t next = saved::kCodeAddress + linked.code.size();
    for (jitlink::Block *block : blocks) {
      block->setAddress(
          ExecutorAddr(llvm::alignTo(next, std::max(kCacheLine, block->getAlignment()))));
      next = block->getRange().End.getValue();
    }
    return next;
  }

  void copy(jitlink::Block &block) {
    llvm::MutableArrayRef<char> content = block.getMutableContent(graph);
    for (const jitlink::Edge &edge : block.edges()) {
      jitlink::Symbol &target = edge.getTarget();
      llvm::StringRef kind = graph.getEdgeKindName(edge.getKind());
      if (kind.starts_with("Pointer") ||
          (target.isDefined() && !llvm::is_contained(blocks, &target.getBlock())))
        refuseToLink("it needs to be written to, for a " + kind.str());
      if (llvm::Error error = (isArm ? jitlink::aarch64::applyFixup
                                     : jitlink::x86_64::applyFixup)(graph, block, edge, nullptr))
        refuseToLink(llvm::toString(std::move(error)));
    }
    llvm::copy(content, &linked.code[block.getAddress().getValue() - saved::kCodeAddress]);
  }

  void listFunctions() {
    std::string prefix = "kernel" + std::to_string(linked.entries.size()) + ":";
    for (jitlink::Symbol *symbol : graph.defined_symbols()) {
      if (!symbol->hasName() || !symbol->isCallable())
        continue;
      uint64_t address = symbol->getAddress().getValue();
      linked.functions.push_back({prefix + (*symbol->getName()).str(), address, symbol->getSize()});
      if (*symbol->getName() == kKernelSymbol)
        linked.entries.push_back(address);
    }
  }

  jitlink::LinkGraph &graph;
  LinkedKernels &linked;
  bool isArm = graph.getTargetTriple().isAArch64();
  jitlink::Section &stubSection = graph.createSection("stubs", llvm::orc::MemProt::Exec);
  std::vector<jitlink::Block *> blocks;
  llvm::DenseMap<jitlink::Symbol *, jitlink::Symbol *> stubs;
};

} // namespace

LinkedKernels linkKernels(std::span<const std::string> objects) {
  LinkedKernels linked;
  auto names = std::make_shared<llvm::orc::SymbolStringPool>();
  for (const std::string &object : objects) {
    auto graph = jitlink::createLinkGraphFromObject({object, "kernel"}, names);
    if (!graph)
      refuseToLink(llvm::toString(graph.takeError()));
    KernelLinker(**graph, linked).run();
  }
  // LLVM lists symbols in the order of a hash table, and equal graphs should give equal files.
  std::ranges::sort(linked.functions, {}, &LinkedKernels::Function::address);
  return linked;
}

} // namespace sphere::cpu
