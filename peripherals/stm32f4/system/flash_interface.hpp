#pragma once

#include "peripherals/core/system_memory.hpp"
#include "peripherals/stm32f4/system/rcc.hpp"

namespace beamsim::stm32f4 {

/// Sets up the flash accelerator, and erases and programs the flash (RM0090, "Embedded Flash memory
/// interface"). Changing the option bytes, write protection and OTP are left out.
///
/// The contents change as an operation begins. Firmware cannot notice that, since every read waits for its
/// end.
class FlashInterface final : public Device {
 public:
  FlashInterface(Context& context, SystemMemory& memory, Wire interrupt, Reconfigure reconfigure);

  void store_to_flash(u32 offset, unsigned size, u32 data);
  /// Reports too few wait states for the present clock.
  void check_wait_states() const;

  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  enum class Keys : u8 { none, first, refused };

  void configure_accelerator();
  void take_key(u32 key);
  void erase();
  void operate(u32 offset, std::span<const u8> bytes, double seconds);
  void refuse(u32 errors, std::string_view message);
  void publish_interrupt();

  SystemMemory& memory_;
  Wire interrupt_;
  Reconfigure reconfigure_;
  Scheduler::EventId finished_;
  Keys keys_ = Keys::none;
};

}  // namespace beamsim::stm32f4
