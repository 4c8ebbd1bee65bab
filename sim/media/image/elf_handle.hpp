#pragma once

#include <gelf.h>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace beamsim {

/// Owns a libelf descriptor. A damaged file has fewer sections and segments, or none.
class ElfHandle {
 public:
  struct Section {
    Elf_Scn* handle;
    GElf_Shdr header;
  };

  /// Reads from the open file as needed.
  explicit ElfHandle(int descriptor) {
    elf_version(EV_CURRENT);
    elf_.reset(elf_begin(descriptor, ELF_C_READ, nullptr));
  }
  /// `bytes` must outlive it.
  explicit ElfHandle(std::span<u8> bytes) {
    elf_version(EV_CURRENT);
    elf_.reset(elf_memory(reinterpret_cast<char*>(bytes.data()), bytes.size()));
  }

  Elf* get() const { return elf_.get(); }

  std::vector<Section> sections() const {
    std::vector<Section> all;
    for (Section section{}; (section.handle = elf_nextscn(get(), section.handle)) != nullptr;) {
      if (gelf_getshdr(section.handle, &section.header) != nullptr) all.push_back(section);
    }
    return all;
  }

  std::string_view name_of(const GElf_Shdr& section) const {
    size_t names = 0;
    elf_getshdrstrndx(get(), &names);
    const char* name = elf_strptr(get(), names, section.sh_name);
    return name != nullptr ? name : "";
  }

  std::vector<GElf_Phdr> loaded_segments() const {
    std::vector<GElf_Phdr> all;
    GElf_Phdr header{};
    for (int index = 0; gelf_getphdr(get(), index, &header) != nullptr; ++index) {
      if (header.p_type == PT_LOAD) all.push_back(header);
    }
    return all;
  }

 private:
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
};

}  // namespace beamsim
