#include "sim/machine/cpu/passes.hpp"

#include <algorithm>

namespace beamsim {
namespace {

/// The log is rewound once a tape holds this many items, so that it stays in the host's cache.
constexpr size_t full_tape = 16384;

template <class Item>
void make_room(PassLog::Tape<Item>& tape, size_t batch_items) {
  // Most of it is never touched, and so takes no memory.
  tape.items = std::make_unique_for_overwrite<Item[]>(full_tape + batch_items);
}

/// Gives the records of one pass what `entry` says of them.
void apply_entry(std::span<Executed> records, const Path& path, u32 value) {
  Executed& record = records[path.instructions - 1U];
  switch (path.kind) {
    case LogEntry::Kind::pass: break;
    case LogEntry::Kind::fetch_stall: record.fetch_stall += value; break;
    case LogEntry::Kind::data_stall: record.data_stall += value; break;
    case LogEntry::Kind::extra_cycles: record.cycles += static_cast<u8>(value); break;
    case LogEntry::Kind::device_address: record.data_address = value; break;
    case LogEntry::Kind::stack_pointer:
      for (Executed& later : records.subspan(path.instructions)) later.sp = value;
  }
}

}  // namespace

bool Path::runs(u32 address) const {
  return std::ranges::any_of(std::span(*layout).first(instructions),
                             [&](const LoggedInstruction& one) { return one.known.pc == address; });
}

u32 PathTable::add_path(const PassLayout& layout, size_t count, LogEntry::Kind kind, const Executed* last) {
  if (last == nullptr) last = &layout[count - 1].known;
  const auto addresses =
      std::ranges::count(std::span(layout).first(count), true, &LoggedInstruction::logs_address);
  paths_.push_back(
      {&layout, static_cast<u16>(count), static_cast<u16>(addresses), kind, last->kind, last->cycles});
  return size() - 1;
}

void Stretch::expand_once(std::vector<Executed>& records) const {
  const u32* address = addresses.data();
  u32 pass_sp = sp;
  u32 next_sp = sp;
  const LogEntry* first = entries.data();
  for (const LogEntry& entry : entries) {
    const Path& path = (*table)[entry.path];
    if (path.kind == LogEntry::Kind::stack_pointer) next_sp = entry.value;
    if (path.kind != LogEntry::Kind::pass) continue;
    for (const LoggedInstruction& one : std::span(*path.layout).first(path.instructions)) {
      Executed& record = records.emplace_back(one.known);
      record.sp = pass_sp;
      if (one.logs_address) record.data_address = *address++;
    }
    records.back().kind = path.last_kind;
    records.back().cycles = path.last_cycles;
    for (; first <= &entry; ++first)
      apply_entry(std::span(records).last(path.instructions), (*table)[first->path], first->value);
    pass_sp = next_sp;
  }
}

Stretch Stretch::take_until(Place place) {
  const Stretch taken{table, entries.first(place.entry), addresses.first(place.address), sp};
  for (const LogEntry& entry : taken.entries) {
    if ((*table)[entry.path].kind == LogEntry::Kind::stack_pointer) sp = entry.value;
  }
  entries = entries.subspan(place.entry);
  addresses = addresses.subspan(place.address);
  return taken;
}

Stretch Stretch::first_pass() const {
  u32 count = 1;
  while ((*table)[entries[count - 1].path].kind != LogEntry::Kind::pass) ++count;
  return Stretch(*this).take_until({count, (*table)[entries[count - 1].path].addresses});
}

Stretch Stretch::last_pass() const {
  Place start{end().entry - 1, end().address - (*table)[entries.back().path].addresses};
  while (start.entry > 0 && (*table)[entries[start.entry - 1].path].kind != LogEntry::Kind::pass)
    --start.entry;
  Stretch rest = *this;
  rest.take_until(start);
  return rest;
}

void LoggedPasses::expand(std::vector<Executed>& records) const {
  for_each_stretch([&](const Stretch& stretch) {
    const size_t first = records.size();
    stretch.expand_once(records);
    const size_t length = records.size() - first;
    records.resize(first + length * stretch.times);
    for (size_t at = first + length; at < records.size(); at += length)
      std::copy_n(&records[first], length, &records[at]);
  });
}

std::span<const Executed> Passes::records() const {
  if (expanded.empty()) expand(expanded);
  return expanded;
}

void PassLog::reserve(size_t instructions) {
  // One that logs more, such as a load of many words from flash, takes as many cycles.
  constexpr size_t max_entries_an_instruction = 10;
  make_room(entries, instructions * max_entries_an_instruction);
  make_room(addresses, instructions);
  make_room(pointers, 2 * instructions);
  repeats_.reserve(full_tape + instructions);  // Each has a pass of its own.
  rewind();
}

Passes PassLog::passes(Cycle start, Cycle end, u64 instructions, u32 first_sp) {
  const Stretch all{
      table.get(), {entries.batch, entries.cursor}, {addresses.batch, addresses.cursor}, first_sp};
  return {{all, std::span(repeats_).subspan(first_repeat_)},
          start,
          end,
          instructions,
          {pointers.batch, pointers.cursor},
          table,
          expanded_};
}

void PassLog::end_batch() {
  entries.batch = entries.cursor;
  addresses.batch = addresses.cursor;
  pointers.cursor = pointers.batch = pointers.items.get();
  first_repeat_ = repeats_.size();
  expanded_.clear();
}

bool PassLog::is_full() const {
  return entries.cursor >= &entries.items[full_tape] || addresses.cursor >= &addresses.items[full_tape];
}

void PassLog::rewind() {
  entries.cursor = entries.items.get();
  addresses.cursor = addresses.items.get();
  repeats_.clear();
  end_batch();
}

void PassLog::repeat(u32 path, u32 count, u32 more_times) {
  const Stretch::Place end{static_cast<u32>(entries.cursor - entries.batch),
                           static_cast<u32>(addresses.cursor - addresses.batch)};
  Stretch::Place begin{end.entry, end.address - count * (*table)[path].addresses};
  while (entries.batch[begin.entry - 1].path != path || count-- > 0) --begin.entry;
  repeats_.push_back({begin, end, 1 + more_times});
}

}  // namespace beamsim
