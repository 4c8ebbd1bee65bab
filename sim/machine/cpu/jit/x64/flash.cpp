// What `FlashAccelerator` does, as far as host code does it inline.
#include <algorithm>

#include "sim/machine/cpu/jit/x64/translator.hpp"

namespace beamsim::jit::x64 {
namespace {

constexpr u32 line_size = FlashAccelerator::line_size;
constexpr unsigned data_lines = FlashAccelerator::data_lines;

}  // namespace

void Translator::fetch_line(LineFetch line, unsigned later) {
  const FlashAccelerator& flash = a_.runtime().bus.accelerator();
  if (flash.fetches_are_free() && trace_.pace != Pace::flash_busy) return;
  if (flash.direct_mapped()) {
    const bool is_plain = flash.settings().instruction_cache && trace_.pace != Pace::flash_busy;
    if (is_plain) return touch_direct_mapped(line.line, fetch_stall);
    host_flags_ = HostFlags::nothing;
    return call_keeping_rax(support_.instruction_miss, std::bit_cast<u32>(line), later);
  }
  const Mem used_at = a_.field(flash.used_at(line.line));
  // It takes a whole cache of other lines to evict one that this trace has fetched.
  const bool cached = flash.settings().instruction_cache &&
                      lines_fetched_.size() < FlashAccelerator::instruction_lines &&
                      std::ranges::count(lines_fetched_, line.line) != 0;
  const Label done = a_.newLabel();
  if (!cached) {
    lines_fetched_.push_back(line.line);
    a_.cmp(used_at, 0);
    a_.je(detour([=, this] {
      call_keeping_rax(support_.instruction_miss, std::bit_cast<u32>(line), later);
      a_.jmp(done);
    }));
    host_flags_ = HostFlags::nothing;
  }
  a_.lea(rcx, time(later));
  a_.mov(used_at, rcx);
  a_.bind(done);
}

void Translator::read_flash() {
  const FlashAccelerator& flash = a_.runtime().bus.accelerator();
  const FlashSettings& settings = flash.settings();
  if (!flash.caches_data()) {
    if (settings.wait_states != 0) stall(Imm(in().count * settings.wait_states), data_stall);
    return;
  }
  if (flash.direct_mapped()) return read_direct_mapped();

  const Target& target = step_->target;
  const u32 misalignment = step_->outcome.data.misalignment;
  const auto touch = [&](u32 offset) {
    if (target.address) {
      a_.mov(edx, (*target.address - target.base + offset) / line_size);
    } else {
      a_.lea(edx, x86::ptr(rax, static_cast<i32>(misalignment + offset)));
      a_.shr(edx, std::countr_zero(line_size));
    }
    touch_data_line();
  };
  for (u32 offset = 0; offset < in().bytes(); offset += line_size) touch(offset);
  // The last byte may be in one more line. If it is not, touching its line again changes nothing.
  if (in().count > 1 || misalignment != 0) touch(in().bytes() - 1);
}

/// Moves the line in edx to the front of the data cache. Hits and misses are too mixed to predict, so they
/// share one path.
void Translator::touch_data_line() {
  const FlashAccelerator& flash = a_.runtime().bus.accelerator();
  const Mem cache = a_.field(flash.data_cache());
  const auto& moves = a_.runtime().data_cache_moves;
  const Label done = a_.newLabel();
  a_.cmp(edx, a_.field(flash.data_cache().front()));
  a_.je(done);
  a_.vmovd(xmm0, edx);
  a_.vpbroadcastd(x86::ymm0, xmm0);
  a_.vpcmpeqd(x86::ymm1, x86::ymm0, cache);
  a_.vpmovmskb(ecx, x86::ymm1);
  a_.tzcnt(ecx, ecx);  // Four times its place, which is one past the last on a miss.
  a_.vmovdqu(x86::ymm1, x86::ptr(base, rcx, 3, a_.offset_of(moves.data())));
  a_.vpermd(x86::ymm1, x86::ymm1, cache);
  a_.vpblendd(x86::ymm1, x86::ymm1, x86::ymm0, 1);
  a_.vmovdqu(cache, x86::ymm1);
  a_.shr(ecx, std::countr_zero(4 * data_lines));
  a_.imul(ecx, ecx, flash.settings().wait_states);
  stall(rcx, data_stall);
  a_.bind(done);
}

void Translator::read_direct_mapped() {
  constexpr u32 size = DirectMappedCache::line_size;
  const FlashAccelerator& flash = a_.runtime().bus.accelerator();
  const Target& target = step_->target;
  // Items are aligned, so none lies in two lines.
  for (u32 offset = 0; offset < in().bytes(); offset += in().width) {
    if (target.address) {
      touch_direct_mapped((*target.address - target.base + offset) / size, data_stall);
      continue;
    }
    surely_held_.clear();
    const Mem held = x86::dword_ptr(base, rcx, 2, a_.offset_of(&flash.direct_mapped()->held));
    a_.lea(edx, x86::ptr(rax, static_cast<i32>(offset)));
    a_.shr(edx, std::countr_zero(size));
    a_.mov(ecx, edx);
    a_.and_(ecx, DirectMappedCache::lines - 1);
    a_.cmp(held, edx);
    a_.mov(held, edx);
    stall_unless_equal(data_stall);
  }
}

void Translator::touch_direct_mapped(u32 line, size_t member) {
  const FlashAccelerator& flash = a_.runtime().bus.accelerator();
  const u32 index = line % DirectMappedCache::lines;
  const Mem held = a_.field(flash.direct_mapped()->held[index]);
  const bool is_known = surely_held_.held[index] != DirectMappedCache().held[index];
  if (!surely_held_.misses(line)) return;
  host_flags_ = HostFlags::nothing;
  if (!is_known) a_.cmp(held, line);
  a_.mov(held, line);
  is_known ? stall(Imm(flash.settings().wait_states), member) : stall_unless_equal(member);
}

/// Hits and misses are too mixed to predict, so they share one path.
void Translator::stall_unless_equal(size_t member) {
  const unsigned wait_states = a_.runtime().bus.accelerator().settings().wait_states;
  a_.mov(ecx, 0);
  a_.setne(cl);
  if (wait_states != 1) a_.imul(ecx, ecx, wait_states);
  stall(rcx, member);
}

}  // namespace beamsim::jit::x64
