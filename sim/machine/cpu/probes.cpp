#include "sim/machine/cpu/probes.hpp"

#include "sim/machine/cpu/cpu_state.hpp"

namespace beamsim {

void CpuObserver::passed(const Passes& passes) {
  wants_passes_ = wants_records_;
  if (wants_records_) executed(passes.start, passes.records());
}

void Probes::report_access() {
  const std::pair place(access.instructions, access.pc);
  if (reported_access_ == place || !watches(true, {access.address, access.size}, access.is_store)) return;
  reported_access_ = place;
  notify(&CpuObserver::accessed, access);
}

void Probes::trace(bool wanted) {
  tracers_ += wanted ? 1 : -1;
  if (!records_.empty()) return;
  // Two instructions in three may take no cycle.
  records_.resize(3 * batch_cycles + 8);
  cursor = records_.data();
  log.reserve(records_.size());
}

Executed Probes::describe(const Instruction& in, Outcome outcome, unsigned cycles) {
  using Kind = Executed::Kind;
  Kind kind = Kind::plain;
  if (in.accesses_memory()) kind = in.is_store() ? Kind::store : Kind::load;
  if (outcome.branched) kind = in.rd == lr && !in.accesses_memory() ? Kind::call : Kind::branch;
  if (!outcome.executed) kind = Kind::skipped;
  const bool has_data = outcome.data.region != Region::none;
  return {.pc = in.address,
          .cycles = static_cast<u8>(cycles),
          .kind = kind,
          .data_size = static_cast<u8>(has_data ? in.bytes() : 0),
          .sources = static_cast<u8>((outcome.code == Region::flash ? Executed::flash_code : 0) |
                                     (outcome.data.region == Region::flash ? Executed::flash_data : 0) |
                                     (has_registers(outcome.data.region) ? Executed::device_data : 0))};
}

void Probes::begin_batch(Cycle start) {
  start_ = start;
  instructions_before_ = state_.instructions;
  first_sp_ = state_.regs.r[sp];
}

[[gnu::noinline, gnu::flatten]] void Probes::deliver_batch() {
  if (!log.empty()) {
    notify(&CpuObserver::offer,
           log.passes(start_, state_.now, state_.instructions - instructions_before_, first_sp_));
    log.end_batch();
    if (log.is_full()) {
      observers.notify(false, &CpuObserver::passes_expire);
      log.rewind();
    }
  }
  const std::span<const Executed> batch(records_.data(), cursor);
  cursor = records_.data();
  if (!batch.empty()) notify(&CpuObserver::executed, start_, batch);
}

}  // namespace beamsim
