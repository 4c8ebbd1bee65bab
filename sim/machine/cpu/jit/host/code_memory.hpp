#pragma once

#include <span>
#include <vector>

#include "base/types.hpp"

namespace beamsim::jit {

/// Memory for host code. No page of it is ever both writable and executable.
///
/// Pages change their rights as they are written. A second, writable mapping would save those system calls,
/// but emulators such as QEMU would then miss the writes and run stale code. The pages after the last code
/// stay writable, because moving that border costs the system half as much as making a new one.
class CodeMemory : NonCopyable {
 public:
  static constexpr size_t size = size_t{48} * mib;

  CodeMemory();
  ~CodeMemory();

  /// Null if the system has refused the memory.
  const u8* begin() const { return memory_; }
  /// Leaves the pages writable, and so not executable, until `seal`.
  void write(const u8* to, std::span<const u8> code);
  /// Says that no code from there on will run again.
  void discard_from(const u8* address);
  /// Makes all that has been written ready to run.
  void seal() {
    if (!writable_.empty()) make_executable();
  }

 private:
  void make_executable();

  u8* memory_ = nullptr;
  u8* unused_ = nullptr;  // The first of the pages after the last code.
  std::vector<std::span<u8>> writable_;
  std::vector<std::span<u8>> written_;
};

}  // namespace beamsim::jit
