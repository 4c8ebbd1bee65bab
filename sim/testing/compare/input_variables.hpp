#pragma once

#include <map>
#include <set>

#include "sim/testing/compare/fetch_log.hpp"

namespace beamsim {

/// Finds the game frame that first sees each event. A USB driver that runs in handlers decodes a report some
/// time after it has fetched it, into variables such as `gamepad_buttons`. Those are the words that the main
/// program reads, and that handlers change only just after a fetch.
class InputVariables : CpuObserver {
 public:
  /// A driver that is short of time drops reports, so that a change may come long after its fetch. With
  /// `allows_late`, a word's first change after a fetch counts as that fetch's, whenever it comes.
  InputVariables(Machine& machine, const GameCounter& counter, const FetchLog& log, bool allows_late = false);

  /// Nothing if the event has changed no such word, or if the main loop works the driver.
  std::optional<u64> first_to_see(const FetchLog::Fetch& fetch) const;
  /// The game frames that have been the first to see some change.
  std::set<u64> game_frames_with_news() const;

 private:
  struct Word {
    Cycle changed_at = 0;
    u32 value = 0;
    bool is_read = false;
    bool is_being_written = false;
    bool changes_unprompted = false;
    u32 unread_change = 0;  ///< An index into `changes_`, plus one.

    bool is_input() const { return is_read && !changes_unprompted; }
  };
  struct Change {
    Cycle cycle = 0;
    const Word* word = nullptr;
    u64 game_frame = 0;  ///< The first that could see it.
  };

  void executed(Cycle start, std::span<const Executed> instructions) override;
  void exception_returned(unsigned number, Cycle time) override;
  void passed(const Passes& passes) override;

  /// Neither the wait nor the line handler, which together take most of the time, is looked at.
  bool is_of_interest() const;
  Word* word_at(u32 address);
  void note_change(Word& word, Cycle time);
  void note_read(Word& word);
  Cycle cycles_in(double seconds) const { return machine_.context().clock.cycles_in(seconds); }

  Machine& machine_;
  const GameCounter& counter_;
  const FetchLog& log_;
  bool allows_late_;
  AddressRange sram_;
  AddressRange ccm_;
  std::vector<Word> words_;  // Of both.
  std::vector<Change> changes_;
  std::map<unsigned, std::vector<u32>> written_;  // By each handler that is active, the words' addresses.
};

}  // namespace beamsim
