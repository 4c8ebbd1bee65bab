#include "sim/testing/compare/input_variables.hpp"

#include <algorithm>
#include <utility>

#include "peripherals/cortex_m/nvic.hpp"
#include "sim/machine/boards/console.hpp"

namespace beamsim {
namespace {

/// The Bitbox SDK decodes a report 8 ms after the fetch.
constexpr double max_decoding_seconds = 0.02;

}  // namespace

InputVariables::InputVariables(Machine& machine, const GameCounter& counter, const FetchLog& log,
                               bool allows_late)
    : machine_(machine),
      counter_(counter),
      log_(log),
      allows_late_(allows_late),
      sram_(machine.memory_map().sram.range()),
      ccm_(machine.memory_map().ccm.range()),
      words_((sram_.size + ccm_.size) / sizeof(u32)) {
  machine.observe(*this);
}

InputVariables::Word* InputVariables::word_at(u32 address) {
  if (sram_.holds(address)) return &words_[(address - sram_.base) / sizeof(u32)];
  return ccm_.holds(address) ? &words_[(sram_.size + address - ccm_.base) / sizeof(u32)] : nullptr;
}

bool InputVariables::is_of_interest() const {
  const unsigned exception = machine_.active_exception();
  if (exception == 0) return !counter_.is_waiting();
  return machine_.console().line_interrupt() != exception - cortex_m::exception::first_interrupt;
}

void InputVariables::passed(const Passes& passes) {
  if (is_of_interest()) CpuObserver::passed(passes);
}

void InputVariables::executed(Cycle /*start*/, std::span<const Executed> instructions) {
  if (!is_of_interest()) return;
  const unsigned exception = machine_.active_exception();
  for (const Executed& record : instructions) {
    Word* const word = record.data_size != 0 ? word_at(record.data_address) : nullptr;
    if (word == nullptr || word->changes_unprompted) continue;
    const u32 address = record.data_address & ~3U;
    if (record.kind != Executed::Kind::store) {
      if (exception == 0) note_read(*word);
    } else if (exception == 0) {
      word->value = machine_.peek(address).value_or(0);
    } else if (!std::exchange(word->is_being_written, true)) {
      written_[exception].push_back(address);
    }
  }
}

// A driver may clear a word and then set its bits one by one, so only what it leaves counts.
void InputVariables::exception_returned(unsigned number, Cycle time) {
  for (const u32 address : std::exchange(written_[number], {})) {
    Word& word = *word_at(address);
    word.is_being_written = false;
    const u32 value = machine_.peek(address).value_or(0);
    if (std::exchange(word.value, value) != value) note_change(word, time);
  }
}

void InputVariables::note_change(Word& word, Cycle time) {
  const bool is_first = std::exchange(word.changed_at, time) < log_.last_fetch();
  if (log_.is_fetching() || (allows_late_ && is_first) ||
      time < log_.last_fetch() + cycles_in(max_decoding_seconds)) {
    changes_.push_back({time, &word, counter_.number() + 1});
    word.unread_change = static_cast<u32>(changes_.size());
  } else {
    word.changes_unprompted = true;
  }
}

void InputVariables::note_read(Word& word) {
  word.is_read = true;
  if (const u32 number = std::exchange(word.unread_change, 0); number != 0) {
    u64& game_frame = changes_[number - 1].game_frame;
    game_frame = std::min(game_frame, counter_.number());
  }
}

std::optional<u64> InputVariables::first_to_see(const FetchLog::Fetch& fetch) const {
  if (!log_.polls_unaided()) return std::nullopt;
  // The log hears of a fetch only as the next handler ends, and that one may have decoded it already.
  const Cycle margin = cycles_in(0.001);
  auto change =
      std::ranges::lower_bound(changes_, fetch.cycle - std::min(fetch.cycle, margin), {}, &Change::cycle);
  for (; change != changes_.end() && change->cycle < fetch.cycle + cycles_in(max_decoding_seconds);
       ++change) {
    if (change->word->is_input()) return change->game_frame;
  }
  return std::nullopt;
}

std::set<u64> InputVariables::game_frames_with_news() const {
  std::set<u64> game_frames;
  for (const Change& change : changes_) {
    if (change.word->is_input()) game_frames.insert(change.game_frame);
  }
  return game_frames;
}

}  // namespace beamsim
