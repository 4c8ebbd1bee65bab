// Loads and stores. Between the stages, eax holds the offset of the data in its target, rounded down to the
// width; unless the address is known.
#include "sim/machine/cpu/jit/x64/translator.hpp"

namespace beamsim::jit::x64 {
namespace {

Operand low_part(const Gp& reg, u32 width) {
  if (width == 4) return reg;
  return width == 2 ? Operand(reg.r16()) : Operand(reg.r8());
}

}  // namespace

void Translator::locate() {
  const Target& target = step_->target;
  const u32 misalignment = step_->outcome.data.misalignment;
  host_flags_ = HostFlags::nothing;
  if (!target.address) {
    const auto offset = static_cast<i32>(in().imm - target.base - misalignment);
    if (in().rm == no_register) {
      a_.lea(eax, x86::ptr(a_.value(in().rn, eax).r64(), offset));
    } else if (in().rn == no_register) {
      a_.lea(eax, x86::ptr(static_cast<u64>(i64{offset}), a_.value(in().rm, ecx).r64(), in().amount));
    } else {
      a_.lea(eax, x86::ptr(a_.value(in().rn, eax).r64(), a_.value(in().rm, ecx).r64(), in().amount, offset));
    }
    // Rotated to the top, stray low bits put the offset out of range too.
    if (in().width > 1) a_.rorx(ecx, eax, std::countr_zero(in().width));
    a_.cmp(in().width > 1 ? ecx : eax, (target.size - in().bytes() - misalignment) / in().width);
    a_.ja(exit_here(Exit::Kind::other_target));
    guard_watchpoints();
  }
  if (misalignment != 0) {
    a_.cmp(a_.field(a_.state().traps_unaligned), 0);
    a_.jne(exit_here(Exit::Kind::refused));
  }
  if (in().is_store() && is_sram(step_->outcome.data.region) && !target.marked) guard_marks();
}

void Translator::guard_watchpoints() {
  const Target& target = step_->target;
  for (const Watchpoint& watchpoint : a_.runtime().probes.watchpoints) {
    if (!watchpoint.sees(target.base, target.size, in().is_store())) continue;
    // An access overlaps it if its last byte is in it, or up to the access's length beyond.
    const u32 last_byte = target.base + step_->outcome.data.misalignment + in().bytes() - 1;
    a_.lea(ecx, x86::ptr(rax, static_cast<i32>(last_byte - watchpoint.address)));
    a_.cmp(ecx, Emitter::word(watchpoint.size - 1 + std::min(in().bytes() - 1, ~watchpoint.size)));
    a_.jbe(exit_here(Exit::Kind::refused));
  }
}

void Translator::guard_marks() {
  const u8* marks = a_.runtime().bus.marks_of(step_->target.bytes);
  const Label marked = exit_here(Exit::Kind::other_target);
  for (u32 offset = 0, size = 0; offset < in().bytes(); offset += size) {
    size = std::min(in().bytes() - offset, 8U);
    a_.cmp(data(marks, offset, size), 0);
    a_.jne(marked);
  }
}

Mem Translator::data(const u8* origin, u32 offset, u32 size) const {
  const Target& target = step_->target;
  if (target.address)
    return x86::ptr(base, a_.offset_of(origin + (*target.address - target.base) + offset), size);
  return x86::ptr(base, rax, 0, a_.offset_of(origin + step_->outcome.data.misalignment + offset), size);
}

void Translator::transfer() {
  const Target& target = step_->target;
  const Region region = step_->outcome.data.region;
  if (region == Region::flash) read_flash();
  if (is_sram(region) && step_->timing.data_contends)
    wait_for_sram(region, step_->timing.access_at, data_stall);
  if (is_sram(region) && in().locks_bus()) lock_sram(region);
  if (target.marked) {
    count_posted();
    a_.mov(a_.field(a_.state().accessing), Emitter::word(in().address));
    a_.lea(rcx, data(target.bytes, 0, 0));
    a_.mov(a_.field(a_.runtime().stored_to), rcx);
    call_keeping_rax(support_.announce_store, in().bytes(), step_->timing.access_at);
  }

  if (in().op == Op::table_branch) {
    a_.movzx(eax, data(target.bytes, 0, in().width));
    a_.lea(eax, x86::ptr(rax, rax, 0, static_cast<i32>(in().next() | 1)));
    return;
  }
  for (unsigned i = 0; i < in().count; ++i) {
    const Mem item = data(target.bytes, i * in().width, in().width);
    const u8 guest = in().transferred(i);
    if (in().uses_fpu()) {
      in().is_store() ? a_.move(item, a_.single(guest)) : a_.move(a_.single(guest), item);
    } else if (in().is_store()) {
      a_.emit(Inst::kIdMov, item, low_part(a_.value(guest, edx), in().width));
    } else {
      load_item(guest, step_->constant ? Operand(Emitter::word(*step_->constant)) : Operand(item));
    }
  }
  write_back();
}

void Translator::lock_sram(Region region) {
  const Label done = a_.newLabel();
  a_.cmp(clock, a_.field(a_.runtime().bus.locks_matter_until()));
  a_.jb(detour([=, this] {
    a_.mov(a_.field(a_.state().accessing), Emitter::word(in().address));
    call_keeping_rax(support_.lock[region == Region::sram1 ? 0 : 1], in().count, step_->timing.access_at);
    a_.jmp(done);
  }));
  a_.bind(done);
}

/// The PC is always the last to be loaded, and goes to eax.
void Translator::load_item(u8 guest, const Operand& from) {
  const Gp to = guest == pc ? eax : a_.workspace(guest, edx);
  in().width == 4 ? a_.move(to, from)
                  : void(a_.emit(in().is_signed ? Inst::kIdMovsx : Inst::kIdMovzx, to, from));
  if (guest != pc) a_.assign(guest, to);
}

void Translator::write_back() {
  if (in().step != 0) a_.emit(Inst::kIdAdd, a_.home(in().rn), in().step);
}

void Translator::post_store() {
  const auto member = [&](size_t offset, u32 size) {
    return x86::ptr(rcx, static_cast<i32>(posted_ * sizeof(PostedStore) + offset), size);
  };
  const Target& target = step_->target;
  a_.mov(rcx, a_.field(a_.runtime().bus.posted().cursor));
  a_.lea(rdx, time(step_->timing.access_at));
  a_.mov(member(offsetof(PostedStore, time), 8), rdx);
  a_.mov(member(offsetof(PostedStore, value), 4), a_.value(in().rd, edx));
  // The size follows the offset, and one store writes both.
  const Mem offset_and_size = member(offsetof(PostedStore, offset), 4);
  if (target.address) {
    a_.mov(offset_and_size, (*target.address - target.base) | in().bytes() << 16);
  } else {
    a_.or_(eax, in().bytes() << 16);
    a_.mov(offset_and_size, eax);
  }
  ++posted_;
}

void Translator::count_posted() {
  if (posted_ != 0)
    a_.add(a_.field(a_.runtime().bus.posted().cursor), std::exchange(posted_, 0) * sizeof(PostedStore));
}

void Translator::transfer_on_bus() {
  const Target& target = step_->target;
  count_posted();
  target.address ? a_.mov(eax, *target.address) : a_.add(eax, Emitter::word(target.base));
  if (in().is_store()) a_.load(edx, in().rd);
  a_.lea(rcx, time(step_->timing.access_at));
  a_.mov(a_.field(a_.state().accessing), Emitter::word(in().address));
  a_.call((in().is_store() ? support_.bus_write : support_.bus_read)[std::countr_zero(in().width)]);
  // The value is in the low half of rax, the stall in the high half, and an error in the sign.
  a_.mov(rcx, rax);
  a_.sar(rcx, 32);
  a_.js(detour([this] {
    count_records(1);
    cycles_ += step_->timing.cycles;
    settle();
    jump_out({Exit::Kind::bus_error, trace_.pace, here_});
  }));
  stall(rcx, data_stall);
  a_.mov(eax, eax);
  if (!in().is_store()) load_item(in().rd, low_part(eax, in().width));
  write_back();
}

}  // namespace beamsim::jit::x64
