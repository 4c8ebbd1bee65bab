#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "sim/machine/cpu/cpu_observer.hpp"
#include "sim/machine/cpu/decoder/instruction.hpp"
#include "sim/machine/cpu/passes.hpp"
#include "sim/machine/cpu/timing/pipeline.hpp"

namespace beamsim {

struct CpuState;

/// The observers of the core, with their breakpoints, watchpoints and instruction trace. None of this is part
/// of the machine's state or changes a run. It only makes the recompiler write a log, or leave more to
/// Unicorn.
class Probes : NonCopyable {
 public:
  /// While tracing, the core runs at most this many cycles before it delivers the records.
  static constexpr Cycle batch_cycles = 8192;

  explicit Probes(const CpuState& state) : state_(state) {}

  ObserverList<CpuObserver> observers;
  bool replaying = false;

  template <class Event, class... Arguments>
  void notify(Event event, const Arguments&... arguments) const {
    observers.notify(replaying, event, arguments...);
  }

  std::multiset<u32> breakpoints;
  std::vector<Watchpoint> watchpoints;
  /// Whether a watchpoint that is passive, or else one that is not, sees such an access.
  bool watches(bool passively, AddressRange bytes, bool is_store) const {
    return std::ranges::any_of(watchpoints, [&](const Watchpoint& watchpoint) {
      return watchpoint.is_passive == passively && watchpoint.sees(bytes.base, bytes.size, is_store);
    });
  }
  /// Either engine fills this in, and calls `report_access`.
  WatchedAccess access;
  /// It does nothing unless a passive watchpoint sees the access, nor for one that is only being tried again.
  void report_access();
  void forget_reported_access() { reported_access_.reset(); }

  StackLimit stack_limit;
  /// Whether it makes a stack frame that must be held against that limit.
  bool checks_frame(const Instruction& in) const {
    return in.op == Op::sub && in.rd == sp && in.rn == sp && in.rm == no_register &&
           in.imm >= stack_limit.min_frame;
  }

  /// Counts the observers that want to hear of every instruction.
  void trace(bool wanted);
  bool tracing() const { return tracers_ != 0; }
  bool traces_singly = false;
  /// The most cycles that the next batch may take.
  Cycle batch_length() const { return traces_singly ? 1 : batch_cycles; }
  /// Where the next record goes.
  Executed* cursor = nullptr;
  /// What host code writes instead. A batch has only records or only passes.
  PassLog log;
  /// The parts of an instruction's record that are known before it runs.
  static Executed describe(const Instruction& in, Outcome outcome, unsigned cycles);
  /// The records until the next `deliver` are of instructions that run back to back from cycle `start`.
  void begin_batch(Cycle start);
  /// The core's time and count of instructions must be current.
  void deliver() {
    if (!log.empty() || cursor != records_.data()) deliver_batch();
  }

 private:
  void deliver_batch();

  const CpuState& state_;
  std::optional<std::pair<u64, u32>> reported_access_;  // Its count of instructions, and its `pc`.
  int tracers_ = 0;
  Cycle start_ = 0;
  u64 instructions_before_ = 0;
  u32 first_sp_ = 0;
  std::vector<Executed> records_;
};

}  // namespace beamsim
