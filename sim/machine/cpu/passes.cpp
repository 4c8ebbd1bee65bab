#include "sim/machine/cpu/passes.hpp"

#include <algorithm>

namespace beamsim {

PathTag PathTable::add_path(const PassLayout& layout, size_t count, const Executed& last) {
  Path path{.layout = &layout,
            .instructions = static_cast<u16>(count),
            .lowest_pc = ~0U,
            .last_kind = last.kind,
            .last_cycles = last.cycles};
  u16 last_word = 0;
  for (const LoggedInstruction& one : std::span(layout.instructions).first(count)) {
    last_word =
        std::max({last_word, one.fetch_stall, one.data_stall, one.data_address, one.extra_cycles, one.sp});
    path.lowest_pc = std::min(path.lowest_pc, one.known.pc);
    path.highest_pc = std::max(path.highest_pc, one.known.pc);
  }
  path.words = static_cast<u16>((last_word / Path::word_multiple + 1) * Path::word_multiple);
  const auto count_up_to = [](const std::vector<u16>& list, size_t most) {
    return static_cast<u16>(std::ranges::upper_bound(list, most) - list.begin());
  };
  path.memory_addresses = count_up_to(layout.memory_addresses, last_word);
  path.device_addresses = count_up_to(layout.device_addresses, last_word);
  path.stack_moves = count_up_to(layout.stack_moves, count - 1);
  paths_.push_back(path);
  return {static_cast<u32>(paths_.size() - 1) << PathTag::length_bits | path.words / Path::word_multiple};
}

void Stretch::expand_once(std::vector<Executed>& records) const {
  size_t count = 0;
  for_each([&](const Pass& pass) { count += pass.path.instructions; });
  records.resize(records.size() + count);
  auto next = records.end() - static_cast<std::ptrdiff_t>(count);
  for_each([&](const Pass& pass) {
    for (size_t index = 0; index < pass.path.instructions; ++index) *next++ = pass.record(index);
  });
}

std::span<const Executed> Passes::records() const {
  if (!expanded.empty()) return expanded;
  for_each_stretch([&](const Stretch& stretch) {
    const size_t first = expanded.size();
    stretch.expand_once(expanded);
    const size_t length = expanded.size() - first;
    expanded.resize(first + length * stretch.times);
    for (size_t at = first + length; at < expanded.size(); at += length)
      std::copy_n(&expanded[first], length, &expanded[at]);
  });
  return expanded;
}

void PassLog::reserve(size_t instructions) {
  constexpr size_t max_words_an_instruction = 2 * Path::word_multiple;
  words_.resize(instructions * max_words_an_instruction + Passes::slack_words);
  cursor = words_.data();
}

Passes PassLog::passes(Cycle start, Cycle end, u64 instructions) {
  return {start, end, instructions, table, {words_.data(), cursor}, repeats_, expanded_};
}

void PassLog::clear() {
  std::fill(words_.data(), cursor, 0);
  cursor = words_.data();
  repeats_.clear();
  expanded_.clear();
}

u32* PassLog::add_again(PathTag path) {
  const Path& taken = (*table)[path.number()];
  u32* const words = cursor;
  cursor = std::copy(words - taken.words, words, words);
  for (const LoggedInstruction& one : std::span(taken.layout->instructions).first(taken.instructions))
    words[one.fetch_stall] = words[one.data_stall] = 0;
  words[PassLayout::tag_word] = path.word;  // It is also `no_word`, and so has just been cleared.
  return words;
}

void PassLog::repeat(PathTag path, u32 count, u32 more_times) {
  const auto end = static_cast<u32>(cursor - words_.data());
  repeats_.push_back({end - count * path.words(), end, 1 + more_times});
}

}  // namespace beamsim
