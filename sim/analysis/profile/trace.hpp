#pragma once

#include <deque>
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

    /// Passes are kept as they came, since few are ever looked at.
    struct Contents {
      std::shared_ptr<PathTable> table;
      std::vector<u32> words;
      std::vector<Passes::Repeat> repeats;
      std::vector<Executed> records;
    };

    std::shared_ptr<Contents> contents_;
  };

  /// It keeps the last `span` cycles, at up to 24 bytes each.
  Trace(Machine& machine, Cycle span);
  ~Trace() override;

  Machine& machine() const { return machine_; }
  /// In order of time. What lies between two pieces went to entering and leaving exceptions.
  const std::deque<Piece>& pieces() const { return pieces_; }
  /// The first piece that can reach past `time`.
  std::deque<Piece>::const_iterator piece_at(Cycle time) const;
  /// Copies the pieces that reach into that time.
  std::vector<Piece> pieces_between(Cycle from, Cycle to) const;
  /// In order of starting.
  const std::deque<HandlerCall>& calls() const { return calls_; }
  /// The call of `exception` that was raised nearest to `time`, or null.
  const HandlerCall* call_near(unsigned exception, Cycle time) const;

  void discard_before(Cycle time);

 private:
  void executed(Cycle start, std::span<const Executed> instructions) override;
  void passed(const Passes& passes) override;
  void slept(Cycle from, Cycle to) override;
  void call_started(const HandlerCall& call) override;
  void call_ended(const HandlerCall& call) override { update_call(calls_, call); }
  void system_reset() override;
  void move_to(Cycle time);
  Piece::Contents& add_piece(Cycle start, Cycle sleep = 0);

  Machine& machine_;
  Cycle span_;
  std::deque<Piece> pieces_;
  std::deque<HandlerCall> calls_;
  std::vector<std::shared_ptr<Piece::Contents>> spare_contents_;  // Reused, to save allocations.
};

}  // namespace beamsim
