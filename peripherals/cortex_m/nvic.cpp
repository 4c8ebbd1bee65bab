#include "peripherals/cortex_m/nvic.hpp"

#include "peripherals/core/archive.hpp"

namespace beamsim::cortex_m {
namespace {

using exception::first_interrupt;

constexpr Register ISER{"ISERx", 0x000, "SETENA:32", 0, 8};
constexpr Register ICER{"ICERx", 0x080, "CLRENA:32", 0, 8};
constexpr Register ISPR{"ISPRx", 0x100, "SETPEND:32", 0, 8};
constexpr Register ICPR{"ICPRx", 0x180, "CLRPEND:32", 0, 8};
constexpr Register IABR{"IABRx", 0x200, "(ACTIVE:32)", 0, 8};
constexpr Register IPR{"IPRx", 0x300, "PRI0:8 PRI1:8 PRI2:8 PRI3:8", 0, 60};
constexpr std::array nvic_registers{ISER, ICER, ISPR, ICPR, IABR, IPR};

constexpr u32 bank_size = ICER.offset - ISER.offset;

}  // namespace

Nvic::Nvic(Context& context, unsigned lines, unsigned priority_bits)
    : Device(context, "NVIC", nvic_registers),
      lines_(lines),
      priority_mask_(0xFF & ~low_bits(8 - priority_bits)) {
  Nvic::reset();
}

void Nvic::flip_line(unsigned number, bool level) {
  levels_.set(number, level);
  ever_asserted_.set(number);
  if (level) set_pending(number);
}

void Nvic::set_pending(unsigned number, bool pending) {
  if (pending == pending_.has(number)) return;
  // A line that is still asserted cannot be cleared, unless its handler is running.
  if (!pending && levels_.has(number) && !active_.has(number)) return;
  pending_.set(number, pending);
  find_most_urgent();
  if (!pending) return;
  raised_at_[number] = now();
  event_ |= event_on_pending_;
  scheduler().alert_cpu();
}

void Nvic::set_enabled(unsigned number, bool enabled) {
  enabled_.set(number, enabled);
  find_most_urgent();
  scheduler().alert_cpu();
}

void Nvic::set_active(unsigned number, bool active) {
  active_.set(number, active);
  find_active_priority();
}

void Nvic::set_priority(unsigned number, u32 priority) {
  priority_[number] = implemented(priority);
  priorities_changed();
}

void Nvic::set_grouping(unsigned split) {
  group_mask_ = static_cast<int>(~low_bits(split + 1));
  priorities_changed();
}

void Nvic::priorities_changed() {
  find_most_urgent();
  find_active_priority();
  scheduler().alert_cpu();
}

inline void Nvic::find_most_urgent() {
  unsigned best = exception::none;
  pending_.for_each_in(enabled_, [&](unsigned number) {
    if (best == exception::none || priority_[number] < priority_[best]) best = number;
  });
  most_urgent_ = best;
}

inline void Nvic::find_active_priority() {
  int best = thread_priority;
  active_.for_each([&](unsigned number) { best = std::min(best, group_of(priority_[number])); });
  active_priority_ = best;
}

void Nvic::activate(unsigned number) {
  active_.set(number);
  active_priority_ = std::min(active_priority_, group_of(priority_[number]));
  pending_.set(number, false);
  find_most_urgent();
  current_ = number;
}

void Nvic::deactivate(unsigned number) {
  set_active(number, false);
  if (levels_.has(number)) set_pending(number);
}

u32 Nvic::peek(u32 offset) const {
  u32 word = 0;
  if (offset >= IPR.offset) {
    for (unsigned i = 0, irq = offset - IPR.offset; i < 4 && exists(irq); ++i, ++irq) {
      word |= static_cast<u32>(priority_[first_interrupt + irq]) << (i * 8);
    }
    return word;
  }
  const ExceptionSet& set = offset < ISPR.offset ? enabled_ : (offset < IABR.offset ? pending_ : active_);
  for (unsigned i = 0, irq = offset % bank_size * 8; i < 32 && exists(irq); ++i, ++irq) {
    if (set.has(first_interrupt + irq)) word |= 1U << i;
  }
  return word;
}

void Nvic::write(u32 offset, u32 value, u32 lanes) {
  if (offset >= IPR.offset) {
    for (unsigned i = 0, irq = offset - IPR.offset; i < 4 && exists(irq); ++i, ++irq) {
      if (bit(lanes, i * 8)) set_priority(first_interrupt + irq, value >> (i * 8));
    }
    return;
  }
  const u32 bank = offset - offset % bank_size;
  for (; value != 0; value &= value - 1) {
    const unsigned irq = offset % bank_size * 8 + std::countr_zero(value);
    if (!exists(irq)) return;
    if (bank == ISER.offset || bank == ICER.offset) set_enabled(first_interrupt + irq, bank == ISER.offset);
    if (bank == ISPR.offset || bank == ICPR.offset) set_pending(first_interrupt + irq, bank == ISPR.offset);
  }
}

void Nvic::reset() {
  levels_ = pending_ = enabled_ = active_ = {};
  for (const unsigned number :
       {exception::nmi, exception::hard_fault, exception::sv_call, exception::pend_sv, exception::sys_tick}) {
    enabled_.set(number);
  }
  priority_ = {};
  priority_[exception::nmi] = -2;
  priority_[exception::hard_fault] = -1;
  current_ = exception::none;
  event_ = event_on_pending_ = false;
  set_grouping(0);
}

void Nvic::serialize(Archive& archive) {
  archive(group_mask_, current_, event_, event_on_pending_, levels_, pending_, enabled_, active_, priority_,
          raised_at_);
  archive.require(current_ < exception::limit, "the active exception");
  if (archive.loading()) priorities_changed();
}

}  // namespace beamsim::cortex_m
