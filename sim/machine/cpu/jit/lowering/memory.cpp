// Loads and stores. Unless the address is a constant, `guard_access` leaves it in t0, less `origin_of` the
// step.
#include "sim/machine/cpu/jit/lowering/translator.hpp"

namespace beamsim::jit {
namespace {

/// The lowest address that the step's guard lets through.
u32 origin_of(const TraceStep& step) {
  return step.target.base + step.outcome.data.misalignment + (step.guard ? step.guard->before : 0);
}

/// Runs `body`, which may reach devices. They must see the posted stores first, and may throw.
template <class Body>
u64 call_devices(Runtime& runtime, Body body) {
  try {
    runtime.bus.deliver_posted();
    return body();
  } catch (...) {
    runtime.thrown = std::current_exception();
    runtime.scheduler.alert_cpu();
    return 0;
  }
}

u64 before_store(Runtime& runtime, u32 /*unused*/, Cycle time, u32 size) {
  return call_devices(runtime, [&] {
    runtime.bus.before_store(runtime.stored_to, size, time);
    return u64{0};
  });
}

u64 notify_of_access(Runtime& runtime, u32 /*unused*/, Cycle time, u32 address) {
  return call_devices(runtime, [&] {
    WatchedAccess& access = runtime.probes.access;
    access.address = address;
    access.time = time;
    access.instructions += runtime.state.instructions;
    runtime.probes.report_access();
    return u64{0};
  });
}

template <Region sram>
u64 before_wait(Runtime& runtime, u32 /*unused*/, Cycle time, u32 /*unused*/) {
  return call_devices(runtime, [&] {
    runtime.bus.dma_lag().before_wait(sram, time, runtime.began);
    return u64{0};
  });
}

template <Region sram>
u64 lock(Runtime& runtime, u32 /*unused*/, Cycle time, u32 beats) {
  return call_devices(runtime, [&] {
    runtime.bus.dma_lag().before_lock(sram, beats, time, runtime.began);
    runtime.bus.lock(sram, beats, time);
    return u64{0};
  });
}

template <bool is_store, unsigned size>
u64 bus_access(Runtime& runtime, u32 address, Cycle time, u32 value) {
  return call_devices(runtime, [&] {
    const Transfer transfer =
        is_store ? runtime.bus.write(address, size, value, time) : runtime.bus.read(address, size, time);
    if (transfer.error()) {
      runtime.state.failed_access = address;
    } else {
      runtime.bus.accelerator().note_device_wait(time, transfer.stall);
      runtime.bus.cover_stall(time, transfer.stall);
    }
    return std::bit_cast<u64>(transfer);
  });
}

// By the logarithm of the width.
constexpr std::array bus_reads{bus_access<false, 1>, bus_access<false, 2>, bus_access<false, 4>};
constexpr std::array bus_writes{bus_access<true, 1>, bus_access<true, 2>, bus_access<true, 4>};

}  // namespace

/// Whether rn can stand in for t0. Host code adds in 64 bits, so the guest's sum must not wrap round.
bool Translator::counts_from_base() const {
  constexpr u32 max_offset = 4096;
  return !step_->guard && !target().address && in().rm == no_register && in().count == 1 &&
         e_.pins(in().rn) && target().base >= max_offset;
}

void Translator::guard_access() {
  const u32 misalignment = step_->outcome.data.misalignment;
  if (!target().address && !counts_from_base()) {
    Operand address = memory_at(in().rn == no_register ? 0 : value(in().rn, t0),
                                static_cast<i32>(in().imm - origin_of(*step_)));
    if (in().rm != no_register) address = address.indexed(value(in().rm, t1), in().amount);
    e_.load_address(t0, address);
    if (const std::optional<Guard>& guard = step_->guard) {
      // The rotation moves misaligned low bits to the top, so one comparison checks alignment and range.
      if (in().width > 1) e_.compute(Alu::ror, t1, t0, std::countr_zero(in().width));
      const u32 last = (target().size - guard->before - guard->after - misalignment) / in().width;
      e_.branch(in().width > 1 ? t1 : t0, hi, last, exit_here(Exit::Kind::guard_failed));
    }
  }
  if (misalignment != 0)
    e_.branch(e_.field(runtime_.state.traps_unaligned), ne, 0, exit_here(Exit::Kind::fallback));
  if (step_->checks_lag) guard_lag();
  if (in().is_store() && target().in_sram && !target().marked)
    guard_marks(runtime_.bus.marks_of(target().bytes), Exit::Kind::guard_failed);
}

void Translator::guard_lag() {
  const DmaLag& lag = runtime_.bus.dma_lag();
  if (!target().in_sram) return e_.branch(e_.field(lag.is_active()), ne, 0, exit_here(Exit::Kind::fallback));
  if (step_->looks_ahead) {
    e_.load_address(t1.wide(), time());
    e_.move(e_.field(runtime_.began), t1.wide());
  }
  guard_marks(lag.marks() + runtime_.bus.memory().sram_offset(target().bytes), Exit::Kind::fallback);
}

/// Few instructions that may look beyond the reach of a lag really do, so the call is left for those.
void Translator::check_reach(Region region) {
  const Label done = e_.new_label();
  const unsigned access_at = step_->timing.access_at;
  e_.load_address(t1.wide(), time(access_at).plus(-i64{DmaLag::max_reach}));
  e_.branch(t1.wide(), hi, e_.field(runtime_.began), cold_path([=, this] {
              call_at(access_at,
                      region == Region::sram1 ? before_wait<Region::sram1> : before_wait<Region::sram2>, 0);
              e_.jump(done);
            }));
  e_.bind(done);
}

void Translator::guard_marks(const u8* marks, Exit::Kind way_out) {
  const Label marked = exit_here(way_out);
  for (u32 offset = 0, size = 0; offset < in().bytes(); offset += size) {
    size = std::min(in().bytes() - offset, 8U);
    e_.branch(data(marks, offset, size), ne, 0, marked);
  }
}

void Translator::report_access() {
  const WatchedAccess& access = runtime_.probes.access;
  advance_posted_cursor();
  e_.move(e_.field(access.pc), in().address);
  e_.move(e_.field(access.size), in().bytes());
  e_.move(e_.field(access.is_store), in().is_store() ? 1 : 0);
  e_.move(e_.field(access.instructions), counts_.instructions);  // Those that are still to be counted.
  load_data_address(t2, 0);
  call_at(0, notify_of_access, t2);
}

void Translator::load_data_address(Operand to, u32 offset) {
  if (target().address) return e_.move(to, *target().address + offset);
  if (counts_from_base())
    return e_.load_address(to, memory_at(home(in().rn), static_cast<i32>(in().imm + offset)));
  e_.load_address(to, memory_at(t0, static_cast<i32>(origin_of(*step_) + offset)));
}

Operand Translator::data(const u8* origin, u32 offset, u32 size) const {
  const Operand at_zero = e_.memory(origin, size).plus(i64{offset} - target().base);
  if (target().address) return at_zero.plus(*target().address);
  if (counts_from_base()) return at_zero.plus(static_cast<i32>(in().imm)).indexed(home(in().rn));
  return at_zero.plus(origin_of(*step_)).indexed(t0);
}

void Translator::transfer() {
  const Region region = step_->outcome.data.region;
  if (region == Region::flash) read_flash();
  if (step_->looks_ahead) check_reach(region);
  if (is_sram(region) && step_->timing.data_contends)
    wait_for_sram(region, step_->timing.access_at, data_stall);
  if (is_sram(region) && in().locks_bus()) lock_sram(region);
  if (target().marked) {
    advance_posted_cursor();
    store_access_pc();
    e_.load_address(t1.wide(), data(target().bytes, 0, 0));
    e_.move(e_.field(runtime_.stored_to), t1.wide());
    call_at(step_->timing.access_at, before_store, in().bytes());
  }

  if (in().op == Op::tbb) {
    e_.move(t0, data(target().bytes, 0, in().width));
    return e_.load_address(t0, memory_at(t0, in().next() | 1).indexed(t0));
  }
  for (unsigned i = 0; i < in().count; ++i) {
    const Operand item = data(target().bytes, i * in().width, in().width);
    const u8 guest = in().transferred(i);
    if (in().is_store()) {
      e_.move(item, in().uses_fpu() ? single(guest) : home(guest));
    } else if (in().uses_fpu()) {
      e_.move(single(guest), item);
    } else {
      load_item(guest, step_->constant ? Operand(*step_->constant) : item);
    }
  }
  write_back();
}

void Translator::store_access_pc() { e_.move(e_.field(runtime_.state.access_pc), in().address); }

/// A lock changes nothing unless DMA watches for it, or has a slot that begins during it.
void Translator::lock_sram(Region region) {
  Bus& bus = runtime_.bus;
  const Label done = e_.new_label();
  const Label matters = cold_path([=, this] {
    store_access_pc();
    call_at(step_->timing.access_at, region == Region::sram1 ? lock<Region::sram1> : lock<Region::sram2>,
            in().count);
    e_.jump(done);
  });
  e_.branch(clock, lo, e_.field(bus.locks_matter_until(region)), matters);
  if (step_->looks_ahead) e_.branch(e_.field(bus.dma_lag().longest_slot(region)), ne, 0, matters);
  if (bus.max_sram_wait() != 0) {
    e_.move(t1.wide(), e_.field(bus.contention(region).origin()));
    const u32 beats = std::min<u32>(in().count, Bus::longest_lock);
    for (u32 beat = 1; beat < beats; beat += 8) {
      const Operand waits = time(step_->timing.access_at + beat).indexed(t1);
      e_.branch(waits.sized(std::min(std::bit_ceil(beats - beat), 8U)), ne, 0, matters);
    }
  }
  e_.bind(done);
}

/// A value for the PC goes to t0. That is safe because the PC is always the last register to be loaded.
void Translator::load_item(u8 guest, Operand from) {
  const Operand to = guest == pc ? t0 : result_register(guest, t2);
  if (in().is_signed) {
    e_.move_signed(to, from);
  } else {
    e_.move(to, from);
  }
  if (guest != pc) assign(guest, to);
}

void Translator::write_back() {
  if (in().step != 0) e_.apply(Alu::add, home(in().rn), in().step);
}

void Translator::post_store() {
  const auto member = [&](size_t offset, u32 size) {
    return memory_at(t1, static_cast<i64>(counts_.posted * sizeof(PostedStore) + offset), size);
  };
  e_.move(t1.wide(), e_.field(runtime_.bus.posted().cursor));
  e_.load_address(t2.wide(), time(step_->timing.access_at));
  e_.move(member(offsetof(PostedStore, time), 8), t2.wide());
  e_.move(member(offsetof(PostedStore, value), 4), home(in().rd));
  // The size follows the offset, and one store writes both.
  load_data_address(t2, (in().bytes() << 16) - PostedStore::port_base);
  e_.move(member(offsetof(PostedStore, offset), 4), t2);
  ++counts_.posted;
}

void Translator::advance_posted_cursor() {
  const auto bytes = static_cast<i64>(std::exchange(counts_.posted, 0) * sizeof(PostedStore));
  if (bytes != 0) e_.apply(Alu::add, e_.field(runtime_.bus.posted().cursor), bytes);
}

void Translator::transfer_on_bus() {
  advance_posted_cursor();
  load_data_address(t0, 0);
  store_access_pc();
  call_at(step_->timing.access_at,
          (in().is_store() ? bus_writes : bus_reads).at(std::countr_zero(in().width)),
          in().is_store() ? home(in().rd) : t2);
  // The value is in the low half of the result, the stall in the high half, and an error in the sign.
  e_.branch(t1.wide(), mi, 0, cold_path([this] {
              // The instruction is logged, but not counted.
              end_pass(counts_.instructions + 1);
              e_.apply(Alu::add, e_.field(runtime_.state.instructions),
                       std::exchange(counts_.instructions, 0));
              counts_.cycles += step_->timing.cycles;
              flush_counts();
              emit_exit({Exit::Kind::bus_error, trace_.mode, here_});
            }));
  if (!in().is_store()) load_item(in().rd, t1.sized(in().width));
  e_.apply(Alu::lsr, t1.wide(), 32);
  stall(t1, data_stall);
  write_back();
}

}  // namespace beamsim::jit
