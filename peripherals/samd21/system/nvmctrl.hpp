#pragma once

#include <array>

#include "peripherals/core/system_memory.hpp"
#include "peripherals/samd21/peripheral.hpp"

namespace beamsim::samd21 {

/// The flash controller (SAM D21 data sheet, "Non-Volatile Memory Controller"). Stores to flash fill a page
/// buffer, which commands write. Changing the user row, the security bit and READMODE are left out.
class Nvmctrl final : public Peripheral {
 public:
  Nvmctrl(Context& context, SystemMemory& memory, Wire interrupt);

  void store_to_flash(u32 offset, unsigned size, u32 data);

  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  static constexpr u32 page_size = 64;
  static constexpr u32 row_size = 4 * page_size;

  void configure_reads();
  void execute(u32 command);
  void write_page();
  void clear_buffer();
  u32 address() const;
  u32 region_bit() const;
  void operate(u32 offset, std::span<const u8> bytes, double seconds);
  void refuse(const Field& error, std::string_view message);

  SystemMemory& memory_;
  Scheduler::EventId finished_;
  std::array<u8, page_size> buffer_{};
};

/// The user row, the calibration row and the serial number, with values typical of a new chip.
std::optional<u32> factory_word(u32 address);

}  // namespace beamsim::samd21
