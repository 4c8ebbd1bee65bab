#pragma once

#include "sim/machine/bus/memory.hpp"

namespace beamsim {

/// Above the code area, instructions come over the system bus, which takes two cycles for each word.
constexpr bool on_system_bus(u32 address) { return address >= MemoryMap::sram_base; }

/// The cycles beyond one that the fetch of a word takes. No two follow straight on each other over the system
/// bus, so each pays SRAM2's extra cycle.
constexpr u8 fetch_waits(u32 address, Region memory) {
  return (on_system_bus(address) ? 1 : 0) + (memory == Region::sram2 ? 1 : 0);
}

/// The Cortex-M4's fetch unit, cycle by cycle: a queue of three words, and the bus transfers that fill it.
/// A word that is asked for in one cycle arrives in the next, and can be decoded in the one after.
struct FetchQueue {
  enum class Word : u8 { none, sequential, branch_target };

  /// What the rest of the core does in one cycle.
  struct Demand {
    u32 head = 0;               ///< The address of the first instruction that has not begun to execute.
    u8 waits = 0;               ///< Its `fetch_waits`.
    int leaving = 0;            ///< Halfwords that are sure to leave the queue as the cycle ends.
    bool data = false;          ///< A data transfer uses the same bus or memory.
    bool wants_target = false;  ///< A branch knows where it may go.
    bool flash_data = false;    ///< A data transfer reads the flash that the code is in.
  };

  /// Cycles from asking for a word to executing from it, on the code bus.
  static constexpr int latency = 3;
  static constexpr int word_halfwords = 2;
  static constexpr int capacity = 3 * word_halfwords;

  u8 halfwords = 0;
  Word requested = Word::none;  ///< A request stays until the bus accepts it.
  Word arriving = Word::none;
  u8 waits_left = 0;  ///< Cycles for which the arriving word still holds the system bus.
  u8 line_age = 0;    ///< Cycles since the first word of the next flash line was requested, or 0.

  /// The queue in the first cycle that can decode `target`.
  static FetchQueue after_branch(u32 target, u8 waits);
  /// The queue when it has had time to fill, starting at `head`.
  static constexpr FetchQueue full(u32 head) {
    return {.halfwords = static_cast<u8>(head % 4 == 0 ? capacity : capacity - 1)};
  }

  /// Runs one cycle. Returns whether the bus took the request for a branch's target, which is never queued.
  bool tick(Demand demand);

  bool operator==(const FetchQueue&) const = default;

  template <class A>
  void serialize(A& archive) {
    bool waits = waits_left > 0;
    bool waits_twice = waits_left > 1;
    archive(halfwords, requested, arriving, waits, line_age);
    archive.section("fetch.sram2", waits_twice);
    waits_left = (waits ? 1 : 0) + (waits_twice ? 1 : 0);
  }

 private:
  bool has_room(int leaving) const;
  void start(Word word, u32 head, u8 waits);
};

}  // namespace beamsim
