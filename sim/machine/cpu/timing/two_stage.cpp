#include "sim/machine/cpu/timing/two_stage.hpp"

namespace beamsim {
namespace {

u8 cycles_of(const Instruction& in, Outcome outcome) {
  if (in.accesses_memory()) {
    const unsigned address_phase = outcome.data.region == Region::io_port ? 0 : 1;
    return static_cast<u8>(address_phase + in.count + (outcome.branched ? 2 : 0));
  }
  if (in.size == 4) return 3;  // BL, MRS, MSR and the barriers.
  return outcome.branched || in.within(Op::wait_for_interrupt, Op::wait_for_event) ? 2 : 1;
}

u16 line_of(u32 address) { return static_cast<u16>(address / DirectMappedCache::line_size); }

}  // namespace

StepCost advance_two_stages(Pipeline& pipeline, const Instruction& in, Outcome outcome) {
  StepCost step{.cycles = cycles_of(in, outcome)};
  if (outcome.code == Region::flash) {
    const u16 fetched = line_of(pipeline.refilling ? in.address : in.address - 1);
    auto* line = step.lines.begin();
    if (pipeline.refilling) *line++ = LineFetch{fetched};
    if (const u16 last = line_of(in.next() - 1); last != fetched) *line = LineFetch{last, true};
  }
  if (in.accesses_memory() && outcome.data.region != Region::io_port) step.access_at = 1;
  step.data_contends = outcome.data.region == Region::flash;
  pipeline = {.refilling = outcome.branched || in.is_system()};
  return step;
}

}  // namespace beamsim
