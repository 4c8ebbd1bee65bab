#pragma once

#include <vector>

#include "sim/analysis/lines/handler_call.hpp"
#include "sim/machine/cpu/passes.hpp"
#include "sim/machine/machine.hpp"

namespace beamsim {

constexpr Cycle cycles_of(const Executed& record) {
  return Cycle{record.fetch_stall} + record.data_stall + record.cycles;
}

/// How many of the instructions, which run from `start` on, begin before `limit`.
inline size_t count_before(Cycle limit, Cycle start, std::span<const Executed> instructions) {
  size_t count = 0;
  for (; start < limit && count < instructions.size(); ++count) start += cycles_of(instructions[count]);
  return count;
}

/// Keeps every instruction that the core has run lately. The machine traces for as long as this lives, so
/// make and destroy it between runs. It starts afresh when the machine goes back in time.
class Trace : CallFollower {
 public:
  /// Instructions that ran back to back, or a sleep.
  class Piece {
   public:
    Cycle start = 0;
    unsigned exception = 0;  ///< 0 in the main program.
    Cycle sleep = 0;

    std::vector<Executed> instructions() const;
    size_t bytes() const;

   private:
    friend class Trace;

    struct Contents {
      std::shared_ptr<const PathTable> table;
      std::vector<LogEntry> entries;
      std::vector<u32> addresses;
      std::vector<Passes::Repeat> repeats;
      std::vector<Executed> records;
    };

    bool is_in_log() const { return contents_ == nullptr && !passes_.all.entries.empty(); }
    void copy_from_log(std::shared_ptr<const PathTable> table);

    // Few passes are ever looked at, so they stay in the machine's log for as long as they can.
    LoggedPasses passes_;
    std::shared_ptr<const Contents> contents_;
  };

  /// It keeps the last `span` cycles, at up to 24 bytes each.
  Trace(Machine& machine, Cycle span);
  ~Trace() override;

  Machine& machine() const { return machine_; }
  /// In order of time. What lies between two pieces went to entering and leaving exceptions.
  std::span<const Piece> pieces() const { return pieces_.items(); }
  /// The first piece that can reach past `time`.
  std::span<const Piece>::iterator piece_at(Cycle time) const;
  /// Copies the pieces that reach into that time.
  std::vector<Piece> pieces_between(Cycle from, Cycle to) const;
  /// In order of starting.
  std::span<const HandlerCall> calls() const { return calls_.items(); }
  /// The call of `exception` that was raised nearest to `time`, or null.
  const HandlerCall* call_near(unsigned exception, Cycle time) const;

  void discard_before(Cycle time);

 private:
  /// Items come and go several times a line, and a deque would allocate about as often.
  template <class Item>
  class Queue {
   public:
    std::span<Item> items() { return std::span(all_).subspan(first_); }
    std::span<const Item> items() const { return std::span(all_).subspan(first_); }
    Item& add() { return all_.emplace_back(); }
    void clear() { drop(items().size()); }
    /// Removes the oldest.
    void drop(size_t count) {
      first_ += count;
      if (first_ < items().size()) return;
      all_.erase(all_.begin(), all_.begin() + static_cast<std::ptrdiff_t>(first_));
      first_ = 0;
    }

   private:
    std::vector<Item> all_;
    size_t first_ = 0;
  };

  void executed(Cycle start, std::span<const Executed> instructions) override;
  void passed(const Passes& passes) override;
  void passes_expire() override;
  void slept(Cycle from, Cycle to) override;
  void call_started(const HandlerCall& call) override;
  void call_ended(const HandlerCall& call) override;
  void system_reset() override;
  void move_to(Cycle time);
  Piece& add_piece(Cycle start);

  Machine& machine_;
  Cycle span_;
  Queue<Piece> pieces_;
  Queue<HandlerCall> calls_;
  std::shared_ptr<const PathTable> table_;  // Of the pieces that are in the log.
  Cycle copied_until_ = 0;                  // No piece that starts earlier is in the log.
};

}  // namespace beamsim
