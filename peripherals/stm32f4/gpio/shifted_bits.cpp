#include "peripherals/stm32f4/gpio/shifted_bits.hpp"

#include <algorithm>

#include "peripherals/stm32f4/gpio/gpio.hpp"

namespace beamsim::stm32f4 {

unsigned ShiftedFrame::begun_by(Cycle time) const {
  if (count == 0 || time < first) return 0;
  return time >= start_of(count - 1) ? count : (time - first) / period + 1;
}

bool ShiftedFrame::level_at(Cycle time) const {
  const unsigned begun = begun_by(time);
  return begun == 0 ? level_before : bit(levels, begun - 1);
}

void ShiftedBits::show(unsigned pin, const ShiftedFrame& frame, unsigned next) {
  port_.settle_reader();
  cancel(pin);
  if (next < frame.count) shifts_.push_back({frame, pin, next});
}

void ShiftedBits::cancel(unsigned pin) {
  std::erase_if(shifts_, [&](const Shift& shift) { return shift.pin == pin; });
}

void ShiftedBits::deliver(Cycle time) {
  if (delivering_) return;  // A listener of the port has asked for the bits that it is being given.
  delivering_ = true;
  while (pending()) {
    const auto shift =
        std::ranges::min_element(shifts_, {}, [](const Shift& one) { return std::pair(one.due(), one.pin); });
    if (shift->due() > time) break;
    // A run ends where another pin has a bit to show. Within a cycle, the lower pin is first.
    Cycle until = time;
    for (const Shift& other : shifts_) {
      if (other.pin != shift->pin) until = std::min(until, other.due() - (other.pin < shift->pin ? 1 : 0));
    }
    const Shift run = *shift;
    shift->next = run.frame.begun_by(until);
    const unsigned count = shift->next - run.next;
    if (shift->next == run.frame.count) shifts_.erase(shift);
    port_.write_alternate_run(run.pin, run.due(), run.frame.period, run.frame.levels >> run.next, count);
  }
  delivering_ = false;
}

void Gpio::write_alternate_run(unsigned pin, Cycle first, u32 period, u32 bits, unsigned count) {
  const auto hears_pin = [&](const Listening& listening) { return bit(listening.pins, pin); };
  if (std::ranges::none_of(listeners_, hears_pin)) {
    function_ = function_.with(1U << pin, bit(bits, count - 1));
    levels_ = resolve(output_register());
    return;
  }
  std::array<u16, 2> port_levels{};
  for (const bool level : {false, true}) {
    function_ = function_.with(1U << pin, level);
    port_levels[level ? 1 : 0] = resolve(output_register());
  }
  std::array<u16, ShiftedFrame::max_bits> run{};
  // A fixed number of them, each with its own mask, compiles to vector instructions.
  static constexpr auto masks = [] {
    std::array<u16, 16> all{};
    for (unsigned index = 0; index < all.size(); ++index) all[index] = 1U << index;
    return all;
  }();
  const auto [low, high] = port_levels;
  for (unsigned done = 0; done < count; done += masks.size()) {
    const u16 part = bits >> done;
    for (size_t index = 0; index < masks.size(); ++index)
      run[done + index] = (part & masks[index]) != 0 ? high : low;
  }
  function_ = function_.with(1U << pin, bit(bits, count - 1));
  levels_ = bit(bits, count - 1) ? high : low;
  publish_run(first, period, {run.data(), count}, 1U << pin);
}

}  // namespace beamsim::stm32f4
