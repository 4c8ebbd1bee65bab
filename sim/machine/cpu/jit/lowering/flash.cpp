// The work of `FlashAccelerator` that host code does inline.
#include <algorithm>

#include "sim/machine/cpu/jit/lowering/plain_miss.hpp"
#include "sim/machine/cpu/jit/lowering/translator.hpp"

namespace beamsim::jit {
namespace {

u64 fetch_instruction_line(Runtime& runtime, u32 /*unused*/, Cycle time, u32 line) {
  return runtime.bus.cover_stall(time, runtime.bus.accelerator().fetch(std::bit_cast<LineFetch>(line), time));
}

/// A read of data, in the one word that host code can pass on.
struct FlashRead {
  u32 offset : 20;
  u32 width : 4;
  u32 count : 8;
};

u64 read_busy_flash(Runtime& runtime, u32 /*unused*/, Cycle time, u32 word) {
  const auto read = std::bit_cast<FlashRead>(word);
  FlashAccelerator& flash = runtime.bus.accelerator();
  return runtime.bus.cover_stall(time, flash.read(read.offset, read.width * read.count, read.count, time));
}

/// For flash that is idle, so that the time does not matter.
u64 read_data_line(Runtime& runtime, u32 /*unused*/, u32 /*unused*/, u32 line) {
  return runtime.bus.accelerator().read(line * FlashAccelerator::line_size, 1, 1, never);
}

/// Does the work of `read_data_line`, unless the cache is empty.
void emit_data_read(Emitter& e, const u8* general) {
  const FlashAccelerator& flash = e.runtime().bus.accelerator();
  const Operand latest = e.field(flash.data_cache().latest);
  const Label is_empty = e.new_label();
  e.branch(latest, Condition::eq, DataCache::no_line, is_empty);
  e.move(latest, t2);
  e.move_to_front();
  e.apply(Alu::mul, t1, flash.settings().wait_states);
  e.return_to_caller();
  e.bind(is_empty);
  e.jump(general);
}

}  // namespace

template <class Function, class Emit>
void Translator::call_specialised(Function* function, u32 variant, Emit lower) {
  const u8* general = thunks_.to(function);
  e_.call(thunks_.routine(reinterpret_cast<uintptr_t>(function),
                          (u64{flash_.settings().wait_states} + 1) << 32 | variant,
                          [&](Emitter& e) { lower(e, general); }));
}

void Translator::fetch_line(LineFetch line, unsigned later) {
  if (flash_.fetches_are_free() && trace_.mode != BlockMode::flash_busy) return;
  if (flash_.direct_mapped()) {
    const bool is_inline = flash_.settings().instruction_cache && trace_.mode != BlockMode::flash_busy;
    return is_inline ? touch_direct_mapped(line.line, fetch_stall) : miss_line(line, later);
  }
  const Operand used_at = e_.field(flash_.instruction_cache().used_at[line.line]);
  const auto stamp = [&] {
    const auto offset = static_cast<i64>(line.stamp(counts_.cycles + later));
    e_.load_address(t1.wide(), memory_at(clock, offset).indexed(clock));
    e_.move(used_at, t1.wide());
  };
  // A line that this trace has fetched is still cached, unless it has since fetched a whole cache of others.
  if (flash_.settings().instruction_cache && lines_fetched_.size() < FlashAccelerator::instruction_lines &&
      std::ranges::count(lines_fetched_, line.line) != 0)
    return stamp();
  lines_fetched_.push_back(line.line);
  const Label done = e_.new_label();
  // A stamp counts half cycles, so few but 0 are below the clock, and that is quicker to compare with than 0.
  e_.branch(used_at, ls, clock, cold_path([=, this] {
              miss_line(line, later);
              e_.jump(done);
            }));
  stamp();
  e_.bind(done);
}

void Translator::miss_line(LineFetch line, unsigned later) {
  const FlashSettings& settings = flash_.settings();
  if (settings.instruction_cache && !settings.prefetch && !flash_.direct_mapped() && line.line != 0) {
    e_.move(t2, line.line);
    e_.load_address(t1.wide(), time(later));
    const LineFetch any{0, line.kind, line.lead};
    call_specialised(fetch_instruction_line, std::bit_cast<u32>(any),
                     [=](Emitter& e, const u8* general) { emit_plain_miss(e, any, general); });
  } else {
    call_at(later, fetch_instruction_line, std::bit_cast<u32>(line));
  }
  stall(t1, fetch_stall);
}

void Translator::fetch_unused_line(const StepCost& timing) {
  if (timing.unused_line) fetch_line(*timing.unused_line, timing.cycles - 1U);
}

void Translator::read_flash() {
  const FlashSettings& settings = flash_.settings();
  if (trace_.mode == BlockMode::flash_busy) {
    load_flash_offset(0);
    e_.apply(Alu::orr, t2, std::bit_cast<u32>(FlashRead{0, in().width, in().count}));
    call_at(step_->timing.access_at, read_busy_flash, t2);
    return stall(t1, data_stall);
  }
  if (!flash_.caches_data()) {
    if (settings.wait_states != 0) stall(in().count * settings.wait_states, data_stall);
    return;
  }
  if (flash_.direct_mapped()) return read_direct_mapped();
  for (u32 offset = 0; offset < in().bytes(); offset += FlashAccelerator::line_size) touch_data_line(offset);
  // The last byte may be in one more line. If it is not, touching its line again changes nothing.
  if (in().count > 1 || step_->outcome.data.misalignment != 0) touch_data_line(in().bytes() - 1);
}

std::optional<u32> Translator::constant_line(u32 offset, u32 line_size) const {
  const std::optional<u32> address = target().address;
  return address ? std::optional((*address - target().base + target().flash_offset + offset) / line_size)
                 : address;
}

void Translator::load_flash_offset(u32 offset) {
  load_data_address(t2, offset + target().flash_offset - target().base);
}

void Translator::load_flash_line(u32 offset, u32 line_size) {
  if (const std::optional<u32> line = constant_line(offset, line_size)) return e_.move(t2, *line);
  load_flash_offset(offset);
  e_.apply(Alu::lsr, t2, std::countr_zero(line_size));
}

void Translator::touch_data_line(u32 offset) {
  const std::optional<u32> line = constant_line(offset, FlashAccelerator::line_size);
  if (std::exchange(latest_data_line_, line) == line && line) return;
  const Label done = e_.new_label();
  load_flash_line(offset, FlashAccelerator::line_size);
  e_.branch(t2, eq, e_.field(flash_.data_cache().latest), done);
  if (e_.has(Emitter::Feature::move_to_front)) {
    call_specialised(read_data_line, 0, emit_data_read);
  } else {
    call(read_data_line);
  }
  stall(t1, data_stall);
  e_.bind(done);
}

void Translator::read_direct_mapped() {
  constexpr u32 size = DirectMappedCache::line_size;
  // Items are aligned, so none lies in two lines.
  for (u32 offset = 0; offset < in().bytes(); offset += in().width) {
    if (const std::optional<u32> line = constant_line(offset, size)) {
      touch_direct_mapped(*line, data_stall);
      continue;
    }
    known_lines_.clear();
    load_flash_line(offset, size);
    e_.compute(Alu::and_, t1, t2, DirectMappedCache::lines - 1);
    fill_direct_mapped(e_.field(flash_.direct_mapped()->tags[0]).indexed(t1, 2), t2, data_stall);
  }
}

void Translator::touch_direct_mapped(u32 line, LogEntry::Kind kind) {
  const u32 index = line % DirectMappedCache::lines;
  const Operand tag = e_.field(flash_.direct_mapped()->tags[index]);
  // If this trace has already filled that entry, the hit or miss is known while translating.
  const bool is_known = known_lines_.tags[index] != DirectMappedCache().tags[index];
  const bool may_miss = known_lines_.fill(line);
  if (!may_miss) return;
  if (!is_known) return fill_direct_mapped(tag, line, kind);
  e_.move(tag, line);
  stall(flash_.settings().wait_states, kind);
}

/// It does not branch on a miss, as the host would mispredict.
void Translator::fill_direct_mapped(Operand tag, Operand line, LogEntry::Kind kind) {
  e_.compare(tag, line);
  e_.move(tag, line);
  e_.set_if(ne, t1);
  const unsigned wait_states = flash_.settings().wait_states;
  if (wait_states != 1) e_.apply(Alu::mul, t1, wait_states);
  stall(t1, kind);
}

}  // namespace beamsim::jit
