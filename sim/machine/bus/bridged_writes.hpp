#pragma once

#include "peripherals/core/chip.hpp"
#include "peripherals/cortex_m/nvic.hpp"

namespace beamsim {

/// The CPU's write on its way over a bridge to a slow peripheral bus, and the way back for an interrupt line
/// that the write lowers. The CPU runs on meanwhile. So a handler that clears its flag last returns while its
/// line is still up, and is entered again.
///
/// It stands between the chip's interrupt lines and the NVIC. Every other change of a line passes at once.
class BridgedWrites final : public InterruptLines {
 public:
  /// From the write's arrival until the NVIC sees the line low.
  static constexpr Cycle flag_cycles = 2;

  BridgedWrites(Context& context, cortex_m::Nvic& nvic) : context_(context), nvic_(nvic) {}
  /// Call it once the chip is built, so that a write comes after the chip's own events of the same cycle.
  void connect(Chip& chip);
  /// `access_pc` holds the address of the instruction that is making an access.
  void connect(const u32& access_pc) { access_pc_ = &access_pc; }

  /// The write is made at `arrival`. The one before it must have arrived. `is_quiet` is as
  /// `Device::is_quiet_write` has it.
  void post(u32 address, unsigned size, u32 value, Cycle arrival, bool is_quiet) {
    address_ = address;
    size_ = size;
    value_ = value;
    store_ = {*access_pc_, context_.now(), nvic_.current()};
    Scheduler& scheduler = context_.scheduler;
    scheduler.schedule(arrival_event_, arrival, is_quiet && scheduler.next_due() > arrival);
  }
  /// While the chip takes the write, the address of the store that made it. Otherwise 0.
  u32 arriving_from() const { return arriving_ ? store_.pc : 0; }

  void set_line(unsigned irq, bool level) override;

  /// Drops the write.
  void reset();
  void serialize(Archive& archive);

 private:
  /// Where a write came from.
  struct Store {
    u32 pc = 0;
    Cycle time = 0;
    u32 exception = 0;

    template <class A>
    void serialize(A& archive) {
      archive(pc, time, exception);
    }
  };

  void arrive();
  void lower_lines();

  Context& context_;
  cortex_m::Nvic& nvic_;
  Chip* chip_ = nullptr;
  const u32* access_pc_ = nullptr;
  Scheduler::EventId arrival_event_{};
  Scheduler::EventId fall_event_{};

  u32 address_ = 0;
  u32 size_ = 4;
  u32 value_ = 0;
  Store store_;
  bool arriving_ = false;
  cortex_m::ExceptionSet falling_;
  Store lowering_store_;
};

}  // namespace beamsim
