#pragma once

#include "peripherals/core/system_memory.hpp"
#include "peripherals/stm32f4/dma/bulk_target.hpp"
#include "peripherals/stm32f4/system/rcc.hpp"

/// The blocks that are too small for a file each.
namespace beamsim::stm32f4 {

/// Power control (RM0090, "Power controller"). The supply is always good, and the low-power modes are left
/// out.
class Pwr final : public Device {
 public:
  explicit Pwr(Context& context);
  /// Whether the backup domain may be written. If not, it tells the user that a write was lost.
  bool admits_backup_write() const;

  u32 peek(u32 offset) const override;
  void write(u32 offset, u32 data, u32 lanes) override;
};

/// Chooses the memory at address 0, and the port behind each EXTI line (RM0090, "System configuration
/// controller"). The I/O compensation cell is ready at once and does nothing.
class Syscfg final : public Device {
 public:
  Syscfg(Context& context, SystemMemory& memory, Reconfigure reconfigure);
  unsigned exti_port(unsigned line) const;

  u32 peek(u32 offset) const override;
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;

 private:
  void apply();

  SystemMemory& memory_;
  Reconfigure reconfigure_;
};

/// External interrupts (RM0090, "Interrupts and events"). Lines 0 to 15 come from pins, and 17 and 22 from
/// the RTC. The others can only be raised by software. Wake-up events are left out.
class Exti final : public Device {
 public:
  static constexpr unsigned pin_lines = 16;

  Exti(Context& context, Reconfigure reconfigure);
  void connect_interrupt(u32 lines, Wire wire) { interrupts_.emplace_back(lines, std::move(wire)); }
  /// The lines on which a rising or falling edge is selected.
  u16 armed() const;
  void edges(u32 changed, u32 levels);
  /// Called with the lines that had an edge of the selected kind, masked or not.
  std::function<void(u32 lines)> on_event;

  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;

 private:
  void publish_interrupts();

  Reconfigure reconfigure_;
  std::vector<std::pair<u32, Wire>> interrupts_;
};

/// CRC-32 with the Ethernet polynomial, a word at a time, most significant bit first (RM0090, "CRC
/// calculation unit"). The four cycles that a word takes are left out.
class Crc final : public Device, public BulkTarget {
 public:
  explicit Crc(Context& context);

  bool has_bulk_register(u32 offset) const override;
  /// Its words come from copies, so they are late only while DMA lags.
  bool accepts_bulk_writes(const DmaRequest& /*request*/) const override { return false; }
  void write_run(u32 offset, unsigned size, Cycle first, u32 period, std::span<const u8> items) override;

  u32 peek(u32 offset) const override;
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;

 private:
  void add(u32 word);
};

/// The RNG (RM0090, "Random number generator"). It gives the same numbers after every power-on, so that runs
/// repeat. Seed errors are left out.
class Rng final : public Device {
 public:
  Rng(Context& context, const Rcc& rcc, Wire interrupt);

  u32 read(u32 offset) override;
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  void generate();
  void update();

  const Rcc& rcc_;
  Wire interrupt_;
  Scheduler::EventId generated_;
  u64 state_ = 0;
};

}  // namespace beamsim::stm32f4
