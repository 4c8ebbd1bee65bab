#pragma once

#include <array>
#include <random>
#include <vector>

#include "sim/machine/cpu/decoder/decoder.hpp"

namespace beamsim::test {

/// Writes random Thumb code that keeps its stack and falls out of its end, but is otherwise free: its data
/// decides where it branches and which memory it reaches, and some of it faults.
class RandomProgram {
 public:
  /// Each access goes to the 512 bytes at one of these, or near.
  static constexpr std::array<u32, 10> data_areas{0x20001000, 0x20001000, 0x2001BF00, 0x2001D000, 0x10001000,
                                                  0x08010000, 0x00010000, 0x40000300, 0x22020000, 0x40007F00};

  explicit RandomProgram(std::mt19937& random) : random_(random) {}

  std::vector<u16> write(unsigned items);
  /// For a Cortex-M0+. Its accesses go to the foot of flash, SRAM, the registers or the I/O port.
  std::vector<u16> write_armv6m(unsigned items);

 private:
  using Code = std::vector<u16>;
  using Filter = bool (*)(const Instruction&);

  u32 below(u32 limit) { return random_() % limit; }
  Code instruction(Filter filter);
  Code item(int depth);
  Code point_at_data(const Code& access);
  Code armv6m_item();
  Code accesses_nearby();
  Code it_block();
  Code control_flow(int depth);

  std::mt19937& random_;
};

}  // namespace beamsim::test
