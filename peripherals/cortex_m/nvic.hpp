#pragma once

#include <array>
#include <bit>
#include <utility>

#include "peripherals/core/device.hpp"

namespace beamsim::cortex_m {

/// Exception numbers, as in IPSR. Interrupt line n is `first_interrupt + n`.
namespace exception {
constexpr unsigned none = 0;
constexpr unsigned nmi = 2;
constexpr unsigned hard_fault = 3;
constexpr unsigned mem_manage = 4;
constexpr unsigned bus_fault = 5;
constexpr unsigned usage_fault = 6;
constexpr unsigned sv_call = 11;
constexpr unsigned debug_monitor = 12;
constexpr unsigned pend_sv = 14;
constexpr unsigned sys_tick = 15;
constexpr unsigned first_interrupt = 16;
constexpr unsigned limit = 128;
}  // namespace exception

/// A set of exception numbers.
class ExceptionSet {
 public:
  bool has(unsigned number) const { return ((words_[number / 64] >> (number % 64)) & 1) != 0; }
  void set(unsigned number, bool member = true) {
    const u64 mask = u64{1} << (number % 64);
    words_[number / 64] = member ? words_[number / 64] | mask : words_[number / 64] & ~mask;
  }
  bool empty() const { return (words_[0] | words_[1]) == 0; }
  int size() const { return std::popcount(words_[0]) + std::popcount(words_[1]); }
  /// Visits the members that are also in `other`, in rising order.
  template <class Visit>
  void for_each_in(const ExceptionSet& other, Visit visit) const {
    for (unsigned i = 0; i < words_.size(); ++i) {
      for (u64 rest = words_[i] & other.words_[i]; rest != 0; rest &= rest - 1)
        visit(i * 64 + std::countr_zero(rest));
    }
  }
  template <class Visit>
  void for_each(Visit visit) const {
    for_each_in(*this, visit);
  }

  template <class A>
  void serialize(A& archive) {
    archive(words_);
  }

 private:
  std::array<u64, exception::limit / 64> words_{};
};

/// The interrupt controller (ARM DDI 0403, B3.4, "Nested Vectored Interrupt Controller"): which exceptions
/// are enabled, pending and active, and which comes first. A lower priority value is more urgent. Stacking
/// and vector fetches are left to the core.
class Nvic final : public Device, public InterruptLines {
 public:
  static constexpr int thread_priority = 256;

  Nvic(Context& context, unsigned lines, unsigned priority_bits);

  void set_line(unsigned irq, bool level) override {
    if (levels_.has(exception::first_interrupt + irq) != level)
      flip_line(exception::first_interrupt + irq, level);
  }
  /// Makes an interrupt pending from software, if the chip has it.
  void trigger(unsigned irq) {
    if (exists(irq)) set_pending(exception::first_interrupt + irq);
  }
  void set_pending(unsigned number, bool pending = true);
  void set_enabled(unsigned number, bool enabled);
  void set_active(unsigned number, bool active);
  void set_priority(unsigned number, u32 priority);
  /// The low `split` + 1 bits of a priority order pending exceptions but do not let one pre-empt another.
  void set_grouping(unsigned split);

  const ExceptionSet& pending() const { return pending_; }
  const ExceptionSet& enabled() const { return enabled_; }
  const ExceptionSet& active() const { return active_; }
  int priority(unsigned number) const { return priority_[number]; }
  u8 implemented(u32 priority) const { return static_cast<u8>(priority & priority_mask_); }
  int group_of(int priority) const { return priority < 0 ? priority : priority & group_mask_; }
  Cycle raised_at(unsigned number) const { return raised_at_[number]; }
  bool is_raised_by_software(unsigned number) const {
    if (number < exception::first_interrupt) return number == exception::pend_sv;
    return !levels_.has(number) && !ever_asserted_.has(number);
  }

  /// The most urgent enabled, pending exception, or `none`.
  unsigned most_urgent() const { return most_urgent_; }
  /// The group priority of the most urgent active exception.
  int active_priority() const { return active_priority_; }

  /// The exception whose handler is running (IPSR).
  unsigned current() const { return current_; }
  void set_current(unsigned number) { current_ = number; }
  void activate(unsigned number);
  void deactivate(unsigned number);

  /// The event register, which WFE waits for.
  void send_event() { event_ = true; }
  bool take_event() { return std::exchange(event_, false); }
  void send_event_on_pending(bool wanted) { event_on_pending_ = wanted; }

  u32 peek(u32 offset) const override;
  void write(u32 offset, u32 value, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  bool exists(unsigned irq) const { return irq < lines_; }
  void flip_line(unsigned number, bool level);
  void find_most_urgent();
  void find_active_priority();
  void priorities_changed();

  unsigned lines_;
  u32 priority_mask_;
  int group_mask_ = 0;
  unsigned current_ = exception::none;
  bool event_ = false;
  bool event_on_pending_ = false;
  ExceptionSet levels_;
  ExceptionSet ever_asserted_;  // It is only for the analysis, so it is not state.
  ExceptionSet pending_;
  ExceptionSet enabled_;
  ExceptionSet active_;
  // The core asks for these at every stop, so they are kept up to date with the sets.
  unsigned most_urgent_ = exception::none;
  int active_priority_ = thread_priority;
  std::array<int, exception::limit> priority_{};
  std::array<Cycle, exception::limit> raised_at_{};
};

}  // namespace beamsim::cortex_m
