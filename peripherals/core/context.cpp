#include "peripherals/core/context.hpp"

#include "peripherals/core/archive.hpp"

namespace beamsim {

void Context::serialize(Archive& archive) {
  archive(scheduler, clock);
  archive.require(clock.hz() >= 1 && clock.hz() < 1e12 && seconds() >= 0 && seconds() < Clock::max_seconds,
                  "the clock");
}

}  // namespace beamsim
