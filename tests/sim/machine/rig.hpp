#pragma once

#include <memory>
#include <string>

#include "peripherals/stm32f4/description.hpp"
#include "peripherals/stm32f4/stm32f405.hpp"
#include "sim/machine/cpu/core.hpp"

namespace beamsim::test {

/// Position-independent Thumb code from GNU assembly, in which `;` also ends a line.
std::vector<u8> assemble(const std::string& source);

/// Stands in for the chip. Its one register adds up what is written to it and when, so that any difference in
/// an access shows. Bits 8 to 11 of an address are the wait it asks for; with bit 15 set, nothing answers.
class TallyChip final : public Chip {
 public:
  static constexpr u32 base = 0x40000000;

  explicit TallyChip(Context& context) : context_(context) {}

  BusReply read(u32 address, unsigned size) override { return write(address, size, 1); }
  BusReply write(u32 address, unsigned size, u32 value) override;
  std::optional<u32> peek(u32 /*address*/) const override { return tally_; }
  std::vector<PlacedDevice> devices() const override { return {}; }
  void store_to_flash(u32 offset, unsigned size, u32 value) override { write(offset % 256, size, value); }
  void store_to_io_port(std::span<const PostedStore> stores) override;
  Port& port(unsigned /*index*/) override { throw std::logic_error("no ports"); }
  std::optional<unsigned> timer_interrupt_behind(unsigned /*port*/, unsigned /*pin*/) const override {
    return {};
  }
  void reset() override {}
  void serialize(Archive& archive) override;

  std::function<void()> on_access;

 private:
  Context& context_;
  u32 tally_ = 0;
};

inline constexpr ChipOutline small_chip{
    .processor = Processor::cortex_m0_plus,
    .interrupt_lines = 28,
    .priority_bits = 2,
    .flash_cache = FlashCache::direct_mapped,
    .memory = MemoryMap({.flash = 256 * 1024, .sram1 = 32 * 1024, .factory_area = {0x00800000, 0x10000}})};

/// A core and its memories with no board around them. Every exception's handler is at `handler`.
struct Rig {
  static constexpr u32 handler = 0x08000800;
  static constexpr u32 flash_code = 0x08001000;
  static constexpr u32 stack_top = 0x10010000;

  explicit Rig(bool recompile, const ChipOutline& of = stm32f4::stm32f405().outline)
      : outline(of), core(context, bus, peripherals, recompile) {
    bus.connect(chip);
  }

  /// Where one of the addresses above is on a chip whose flash starts at 0.
  u32 in_flash(u32 address) const { return outline.memory.flash.base + address % Memory::flash_size; }

  void put(u32 address, std::span<const u8> bytes);
  void put_word(u32 address, u32 word);
  u32 word(u32 address) const { return bus.peek(address).value_or(0); }
  /// Resets the core into the code at `entry`, with the FPU and the cycle counter on.
  void start(u32 entry, u32 stack = stack_top);
  void set_core_register(u32 address, u32 value) { peripherals.write(address, 4, value, true); }
  void repeat(Cycle period, std::function<void()> action);
  const Registers& regs() const { return core.state().regs; }

  const ChipOutline& outline;
  Context context;
  cortex_m::CorePeripherals peripherals{context, outline};
  Bus bus{context, peripherals, outline};
  Core core;
  TallyChip chip{context};
};

}  // namespace beamsim::test
