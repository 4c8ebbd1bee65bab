#include "sim/machine/bus/bridged_writes.hpp"

#include <fmt/core.h>

#include "peripherals/core/archive.hpp"

namespace beamsim {

void BridgedWrites::connect(Chip& chip) {
  chip_ = &chip;
  arrival_event_ = context_.scheduler.add("bridge.write", [this] { arrive(); });
  fall_event_ = context_.scheduler.add("bridge.flags", [this] { lower_lines(); });
}

void BridgedWrites::arrive() {
  arriving_ = true;
  if (const RegisterRoute* route = chip_->routes.find(address_)) {
    route->write(size_, value_);
  } else {
    chip_->write(address_, size_, value_);
  }
  arriving_ = false;
}

void BridgedWrites::set_line(unsigned irq, bool level) {
  const unsigned number = cortex_m::exception::first_interrupt + irq;
  if (arriving_ && !level) {
    falling_.set(number);
    lowering_store_ = store_;
    // A low line shows only to a register access or a return from its handler, and both advance time.
    return context_.scheduler.schedule(fall_event_, context_.now() + flag_cycles, true);
  }
  if (falling_.has(number)) lower_lines();  // The NVIC must see both edges.
  nvic_.set_line(irq, level);
}

void BridgedWrites::lower_lines() {
  std::exchange(falling_, {}).for_each([&](unsigned number) {
    const unsigned irq = number - cortex_m::exception::first_interrupt;
    nvic_.set_line(irq, false);
    // The line has been up since before the store, so only a return can have made it pending since.
    if (number != lowering_store_.exception || nvic_.raised_at(number) <= lowering_store_.time) return;
    context_.findings.note_at(
        {.pc = lowering_store_.pc, .time = lowering_store_.time}, "late-flag-clear",
        fmt::format(
            "the handler of IRQ {} returned before the store that clears its flag had taken effect, so "
            "it ran twice: clear the flag first, or read the register back before returning",
            irq));
  });
}

void BridgedWrites::reset() { context_.scheduler.cancel(arrival_event_); }

void BridgedWrites::serialize(Archive& archive) {
  archive(address_, size_, value_, store_, falling_, lowering_store_);
  bool are_interrupts = true;
  falling_.for_each(
      [&](unsigned number) { are_interrupts &= number >= cortex_m::exception::first_interrupt; });
  archive.require(std::has_single_bit(size_) && size_ <= 4 && address_ % size_ == 0 && are_interrupts,
                  "a buffered write");
}

}  // namespace beamsim
