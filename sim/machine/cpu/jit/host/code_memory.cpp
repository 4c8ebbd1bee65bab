#include "sim/machine/cpu/jit/host/code_memory.hpp"

#include <asmjit/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace beamsim::jit {
namespace {

using Rights = asmjit::VirtMem::MemoryFlags;

size_t page_size() { return asmjit::VirtMem::info().pageSize; }

bool protect(std::span<u8> pages, Rights rights) {
  return asmjit::VirtMem::protect(pages.data(), pages.size(), rights) == asmjit::kErrorOk;
}

void protect_or_throw(std::span<u8> pages, Rights rights) {
  if (!protect(pages, rights))
    throw std::runtime_error("the system refused to change the rights of host code");
}

}  // namespace

CodeMemory::CodeMemory() {
  void* memory = nullptr;
  if (asmjit::VirtMem::alloc(&memory, size, Rights::kAccessRW) != asmjit::kErrorOk) return;
  if (protect({static_cast<u8*>(memory), page_size()}, Rights::kAccessRX)) {
    memory_ = static_cast<u8*>(memory);
    unused_ = memory_ + page_size();
  } else {
    asmjit::VirtMem::release(memory, size);
  }
}

CodeMemory::~CodeMemory() {
  if (memory_ != nullptr) asmjit::VirtMem::release(memory_, size);
}

void CodeMemory::write(const u8* to, std::span<const u8> code) {
  const size_t offset = to - memory_;
  u8* const first = memory_ + asmjit::Support::alignDown(offset, page_size());
  u8* const end = memory_ + asmjit::Support::alignUp(offset + code.size(), page_size());
  const auto covers = [&](std::span<u8> pages) {
    return pages.data() <= first && end <= pages.data() + pages.size();
  };
  if (std::ranges::none_of(writable_, covers)) {
    if (first < unused_) protect_or_throw({first, std::min(end, unused_)}, Rights::kAccessRW);
    writable_.emplace_back(std::min(first, unused_), end);
    unused_ = std::max(unused_, end);
  }
  std::ranges::copy(code, written_.emplace_back(memory_ + offset, code.size()).begin());
}

void CodeMemory::discard_from(const u8* address) {
  seal();
  u8* const first = memory_ + asmjit::Support::alignUp(static_cast<size_t>(address - memory_), page_size());
  if (first < unused_) protect_or_throw({first, std::exchange(unused_, first)}, Rights::kAccessRW);
}

void CodeMemory::make_executable() {
  for (const std::span<u8> pages : writable_) protect_or_throw(pages, Rights::kAccessRX);
  for (const std::span<u8> code : written_) asmjit::VirtMem::flushInstructionCache(code.data(), code.size());
  writable_.clear();
  written_.clear();
}

}  // namespace beamsim::jit
