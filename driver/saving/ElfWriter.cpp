#include "driver/saving/ElfWriter.h"

#include "driver/training/Shards.h"
#include "runtime/Error.h"
#include "runtime/saved/Format.h"

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/MathExtras.h"

namespace sphere::saved {
namespace {

namespace elf = llvm::ELF;
using training::toBytes;

/// After the null section, which ELF starts with.
enum SectionNumber : uint8_t { kCodeNumber = 1, kSymbolsNumber, kNamesNumber };
constexpr uint64_t kSectionAlignment = 64;

struct PlacedSection {
  elf::Elf64_Shdr header;
  std::string_view content;
  bool isHashed;
};

uint32_t addName(std::string &names, const std::string &name) {
  auto place = uint32_t(names.size());
  names += name + '\0';
  return place;
}

std::string listSymbols(const cpu::LinkedKernels &kernels, std::string &names) {
  std::string table = toBytes(elf::Elf64_Sym{});
  for (const cpu::LinkedKernels::Function &function : kernels.functions) {
    elf::Elf64_Sym symbol{.st_name = addName(names, function.name),
                          .st_shndx = kCodeNumber,
                          .st_value = function.address,
                          .st_size = function.bytes};
    symbol.setBindingAndType(elf::STB_GLOBAL, elf::STT_FUNC);
    table += toBytes(symbol);
  }
  return table;
}

std::string makeHeaders(uint64_t tableOffset, size_t sectionCount, size_t codeBytes, bool isArm) {
  elf::Elf64_Ehdr header{
      .e_ident = {0x7f, 'E', 'L', 'F', elf::ELFCLASS64, elf::ELFDATA2LSB, elf::EV_CURRENT},
      .e_type = elf::ET_DYN,
      .e_machine = uint16_t(isArm ? elf::EM_AARCH64 : elf::EM_X86_64),
      .e_version = elf::EV_CURRENT,
      .e_phoff = sizeof(elf::Elf64_Ehdr),
      .e_shoff = tableOffset,
      .e_ehsize = sizeof(elf::Elf64_Ehdr),
      .e_phentsize = sizeof(elf::Elf64_Phdr),
      .e_phnum = 1,
      .e_shentsize = sizeof(elf::Elf64_Shdr),
      .e_shnum = uint16_t(sectionCount),
      .e_shstrndx = kNamesNumber};
  return toBytes(header) + toBytes(elf::Elf64_Phdr{.p_type = elf::PT_LOAD,
                                                   .p_flags = elf::PF_R | elf::PF_X,
                                                   .p_offset = kCodeAddress,
                                                   .p_vaddr = kCodeAddress,
                                                   .p_filesz = codeBytes,
                                                   .p_memsz = codeBytes,
                                                   .p_align = kCodeAddress});
}

} // namespace

// The table of sections comes last, so that a file that is cut short anywhere has lost some of it.
void writeElf(StagedFile &file, const std::vector<Section> &sections,
              const cpu::LinkedKernels &kernels, bool isForArm) {
  if (sections.size() > kMostSections)
    throw Error("a saved program can hold at most " + std::to_string(kMostSections) +
                " ranks, weights and GPU kernels together");
  std::string names(1, '\0');
  std::string symbols = listSymbols(kernels, names);
  std::vector<PlacedSection> placed = {
      {{.sh_name = addName(names, kCodeSection),
        .sh_type = elf::SHT_PROGBITS,
        .sh_flags = elf::SHF_ALLOC | elf::SHF_EXECINSTR,
        .sh_addr = kCodeAddress},
       kernels.code,
       true},
      {{.sh_name = addName(names, ".symtab"),
        .sh_type = elf::SHT_SYMTAB,
        .sh_link = kNamesNumber,
        .sh_info = 1,
        .sh_entsize = sizeof(elf::Elf64_Sym)},
       symbols,
       false},
      {{.sh_name = addName(names, ".strtab"), .sh_type = elf::SHT_STRTAB}, {}, false}};
  for (const auto &[name, content] : sections)
    placed.push_back(
        {{.sh_name = addName(names, name), .sh_type = elf::SHT_PROGBITS}, content, true});
  placed[kNamesNumber - 1].content = names;

  uint64_t end = kCodeAddress;
  std::string table = toBytes(elf::Elf64_Shdr{});
  for (auto &[header, content, isHashed] : placed) {
    header.sh_addralign = kSectionAlignment;
    header.sh_offset = end;
    header.sh_size = content.size() + (isHashed ? sizeof(uint64_t) : 0);
    end = llvm::alignTo(end + header.sh_size, kSectionAlignment);
    table += toBytes(header);
  }
  std::string start = makeHeaders(end, placed.size() + 1, placed[0].header.sh_size, isForArm);
  start.resize(kCodeAddress);
  file.write(start);
  for (const auto &[header, content, isHashed] : placed) {
    file.write(content);
    file.write((isHashed ? toBytes(hashBytes(content)) : "") +
               std::string(llvm::alignTo(header.sh_size, kSectionAlignment) - header.sh_size, 0));
  }
  file.write(table);
}

} // namespace sphere::saved
