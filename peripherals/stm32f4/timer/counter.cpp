#include "peripherals/stm32f4/timer/counter.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/set_bits.hpp"

namespace beamsim::stm32f4 {

u32 Counter::advance(u64 clocks, u32 known) {
  return is_steady() ? advance_steadily(clocks) : advance_by_turns(clocks, known);
}

bool Counter::is_steady() const {
  return counts() && !down && !centred() && !one_pulse && !updates_disabled && count <= active.reload &&
         (switched_by_match | active.prescaler | repetitions | repetitions_left) == 0 &&
         std::memcmp(&active, &preload, sizeof active) == 0;
}

inline u32 Counter::channels_above(u32 value) const {
  u32 above = 0;
  for (size_t channel = active.compare.size(); channel-- != 0;)
    above += above + (value < active.compare[channel] ? 1 : 0);
  return above;
}

inline void Counter::set_references(u32 before_match) {
  references =
      merge_bits(references, merge_bits(high_from_match, high_before_match, before_match), set_by_count);
}

inline u32 Counter::advance_steadily(u64 clocks) {
  const u64 period = u64{active.reload} + 1;
  const u64 reached = count + clocks;
  const u32 were_ahead = channels_above(count);
  count = static_cast<u32>(reached < period ? reached : reached == period ? 0 : reached % period);
  const u32 ahead = channels_above(count);
  set_references(ahead);
  if (reached < period) return (were_ahead & ~ahead & channels) * match(0);
  // A value beyond the reload value matches as the counter overflows.
  return update | ((reached < 2 * period ? were_ahead | ~ahead : ~0U) & channels) * match(0);
}

[[gnu::noinline]] u32 Counter::advance_by_turns(u64 clocks, u32 known) {
  const u32 compared = (channels & ~(known / match(0))) | switched_by_match;
  u32 events = 0;
  while (counts()) {
    const u64 ticks = ticks_to_turn();
    const u64 clocks_to_turn = clocks_in(ticks) - prescaled;
    if (clocks < clocks_to_turn) {
      clocks += prescaled;
      const u64 whole = active.prescaler == 0 ? clocks : clocks / clocks_in(1);
      prescaled = static_cast<u32>(clocks - clocks_in(whole));
      events |= move(whole, compared);
      break;
    }
    clocks -= clocks_to_turn;
    prescaled = 0;
    events |= move(ticks - 1, compared);
    events |= turn(compared);
    if (clocks == 0) break;
    events |= skip_periods(clocks, compared);
  }
  update_references();
  return events;
}

void Counter::set_mode(unsigned channel, Mode mode) {
  modes[channel] = mode;
  const auto sort = [&](u8& set, bool is_member) {
    set = merge_bits(set, is_member ? ~0U : 0, 1U << channel);
  };
  sort(switched_by_match, mode > Mode::frozen && mode < Mode::force_low);
  sort(set_by_count, mode >= Mode::force_low);
  sort(high_before_match, mode == Mode::force_high || mode == Mode::pwm1);
  sort(high_from_match, mode == Mode::force_high || mode == Mode::pwm2);
}

u32 Counter::restart() {
  const u32 events = load();
  prescaled = 0;
  count = down && !centred() ? active.reload : 0;
  apply_settings();
  return events;
}

void Counter::apply_settings() {
  if (centred() && (count == 0 || count == active.reload)) down = count != 0;
  update_references();
}

bool Counter::is_possible() const {
  return ((switched_by_match | set_by_count) & ~channels) == 0 &&
         std::max({count, active.reload, preload.reload}) <= top &&
         std::max(active.prescaler, preload.prescaler) <= UINT16_MAX && prescaled <= active.prescaler &&
         std::max(repetitions, repetitions_left) <= UINT8_MAX && (active.reload == 0 || ticks_to_turn() > 0);
}

u64 Counter::clocks_to_next(u32 events) const {
  u64 before = ticks_to_turn() - 1;
  for (const unsigned channel : SetBits{events / match(0) & channels}) {
    before = std::min(before, ticks_before(active.compare[channel]));
  }
  return clocks_in(before + 1) - prescaled;
}

Counter::Recurrence Counter::recurrence(u32 event) const {
  if (!counts() || centred() || one_pulse || updates_disabled || active != preload || count > active.reload) {
    return {};
  }
  const u64 ticks = u64{active.reload} + 1;
  if (event == update) {
    return {clocks_in(ticks_to_turn() + ticks * repetitions_left) - prescaled,
            clocks_in(ticks * (repetitions + 1))};
  }
  if ((event / match(0) & channels) == 0) return {};
  const u32 compare = active.compare[std::countr_zero(event / match(0))];
  if (compare > active.reload) return {};
  const u64 before = ticks_before(compare);
  return {clocks_in((before < ticks ? before : before + ticks) + 1) - prescaled, clocks_in(ticks)};
}

u64 Counter::ticks_to_turn() const {
  const u64 edge = centred() ? 0 : 1;
  if (down) return count + edge;
  return count <= active.reload ? active.reload - count + edge : u64{top} - count + 1;
}

/// Counts without turning over.
u32 Counter::move(u64 ticks, u32 compared) {
  u32 events = 0;
  for (const unsigned channel : SetBits{compared}) {
    if (ticks_before(active.compare[channel]) < ticks) events |= hit(channel);
  }
  count = static_cast<u32>(down ? count - ticks : count + ticks);
  return events;
}

/// The tick that overflows or underflows.
u32 Counter::turn(u32 compared) {
  u32 events = 0;
  // The reload value is compared for equality, so a counter beyond it wraps round unnoticed.
  const bool overshot = !down && count > active.reload;
  if (!overshot && repetitions_left != 0) {
    --repetitions_left;
  } else if (!overshot) {
    repetitions_left = repetitions;
    events = load();
    if (one_pulse && events != 0) enabled = false;
  }
  const bool reverses = centred() && !overshot;
  count = down != reverses ? active.reload : 0;
  for (const unsigned channel : SetBits{compared}) {
    if (active.compare[channel] == count) events |= hit(channel);
    if (active.compare[channel] > active.reload && !overshot && !(reverses && down)) events |= match(channel);
  }
  if (reverses) down = !down;
  return events;
}

u32 Counter::load() {
  if (updates_disabled) return 0;
  active = preload;
  repetitions_left = repetitions;
  return update;
}

u32 Counter::hit(unsigned channel) {
  const u8 mask = 1U << channel;
  switch (modes[channel]) {
    case Mode::set: references |= mask; break;
    case Mode::clear: references &= ~mask; break;
    case Mode::toggle: references ^= mask; break;
    default: break;
  }
  return alignment == (down ? Alignment::centre_up : Alignment::centre_down) ? 0 : match(channel);
}

/// Just after a turn, drops periods that only repeat. One is left to find the matches, if any matter.
u32 Counter::skip_periods(u64& clocks, u32 compared) {
  const u64 period = clocks_in(centred() ? 2 * u64{active.reload} : u64{active.reload} + 1);
  if (clocks < period || !counts() || (!updates_disabled && (one_pulse || active != preload))) return 0;
  u64 periods = clocks / period - (compared != 0 ? 1 : 0);
  if (switched_by_match != 0) periods -= periods % 2;  // For those that toggle.
  clocks -= periods * period;

  const u64 turns = centred() ? 2 * periods : periods;
  if (turns <= repetitions_left) {
    repetitions_left -= turns;
    return 0;
  }
  if (repetitions != 0) {
    repetitions_left = repetitions - (turns - repetitions_left - 1) % (repetitions + 1);
  } else {
    repetitions_left = 0;
  }
  return updates_disabled ? 0 : update;
}

/// Sets the references that depend on the present count alone.
void Counter::update_references() {
  if (set_by_count == 0) return;
  // Counting down, the compare value itself comes before the match.
  set_references(!down ? channels_above(count) : count == 0 ? ~0U : channels_above(count - 1));
}

}  // namespace beamsim::stm32f4
