#include "sim/machine/cpu/probes.hpp"

namespace beamsim {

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

void Probes::deliver() {
  const std::span<const Executed> batch(records_.data(), cursor);
  cursor = records_.data();
  if (!batch.empty()) notify(&CpuObserver::executed, start_, batch);
}

}  // namespace beamsim
