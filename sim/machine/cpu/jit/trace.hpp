#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "sim/machine/cpu/code_cache.hpp"
#include "sim/machine/cpu/cpu_state.hpp"

namespace beamsim::jit {

/// A place in the program, with all that a translation starting there may assume.
struct Position {
  u32 address = 0;
  u8 it = 0;
  u8 known_condition = always;  ///< A condition that the flags are known to satisfy.
  Pipeline pipeline;

  bool operator==(const Position&) const = default;
};

/// How a translation keeps short of the horizon.
enum class BlockMode : u8 {
  trace,       ///< With a check every hundred cycles or so.
  stepwise,    ///< With a check before each instruction, for when it is near. A trace resumes at the next
               ///< branch.
  flash_busy,  ///< One instruction, while flash is being programmed and any read of it may stall.
  rewritten,   ///< One instruction that `keeps_changing`. No other links to it, so it outlives its bytes.
};

/// Sets of the N, Z, C and V flags. N and Z are always written together.
constexpr u8 flag_nz = 1;
constexpr u8 flag_c = 2;
constexpr u8 flag_v = 4;
constexpr u8 all_flags = flag_nz | flag_c | flag_v;

/// The addresses that an access is specialised for. A guard leaves the translation for any other address.
struct Target {
  u32 base = 0;
  u32 size = 0;
  u8* bytes = nullptr;         ///< Null if the access goes through the bus: a register, or a store to flash.
  u32 flash_offset = 0;        ///< That of `base`, if the access is timed as one to flash.
  bool in_sram = false;        ///< The bytes are, whichever memory they are timed as.
  bool marked = false;         ///< It stores to marked SRAM, and so must call `Bus::before_store`.
  bool watched = false;        ///< A passive watchpoint may see the access.
  std::optional<u32> address;  ///< Set if the address is a constant.
};

/// The bytes around an access's address that its guard finds to be in its `Target`. They may be more than its
/// own, so that later accesses through the same register need no guard.
struct Guard {
  u32 before = 0;
  u32 after = 0;
};

/// One instruction on the path that a trace follows.
struct TraceStep {
  CachedInstruction* cached = nullptr;
  Position at;
  Outcome outcome;
  StepCost timing;
  Target target;
  u32 likely_address = 0;
  std::optional<Guard> guard;
  std::optional<u32> constant;  ///< The value of a load from a constant address in flash.

  /// The guard of a conditional instruction: the trace goes on only if this condition passes.
  u8 condition = always;
  /// Where a conditional branch goes when it leaves the trace, and what it costs then.
  Position side_exit;
  StepCost side_exit_timing;

  /// If set, the horizon is checked here. The instructions that this check covers start, and cease to be
  /// interruptible, at most this many cycles later.
  std::optional<unsigned> lookahead;
  /// Set if the other way from its condition is a `Fork`, to the cover which that inherits.
  std::optional<unsigned> cover_at_fork;
  bool checks_code = false;  ///< The MPU is asked whether the instruction may run.
  bool checks_data = false;
  bool checks_frame = false;  ///< It is left to Unicorn if it passes the `StackLimit`.
  bool checks_lag = false;    ///< It is left to Unicorn if it could tell that DMA lags.
  bool looks_ahead = false;   ///< It may ask for a wait beyond `DmaLag::max_reach`.
  unsigned worst_cycles = 0;  ///< Its cost with every stall at its longest.
  u8 live_flags = all_flags;  ///< The flags that may be read after it, before they are written again.
  /// It is a `Comparison` whose flags are stored only by the exits that follow it.
  bool defers_flags = false;

  const Instruction& instruction() const { return cached->instruction; }
  bool is_posted() const { return outcome.data.region == Region::io_port && instruction().is_store(); }
  bool uses_bus() const {
    return outcome.data.region != Region::none && target.bytes == nullptr && !is_posted();
  }
};

/// What a translation has counted, and has yet to add to the clock, the instruction count and the cursors.
struct Counts {
  unsigned cycles = 0;
  unsigned instructions = 0;
  unsigned posted = 0;
};

/// A place where a short loop goes another way than its trace. That way back to the head of the loop gets a
/// trace of its own, which takes over the counts and the check of the horizon, so it is as quick as the
/// first.
struct Fork {
  u32 head = 0;
  unsigned depth = 0;
  Counts counts;
  unsigned cover = 0;              ///< For how many more cycles the horizon has been checked.
  const u8* jump = nullptr;        ///< The host instruction that linking overwrites.
  const u8* branch_end = nullptr;  ///< If the branch leads straight to `jump`, linking can redirect that.
};

/// A likely path through hot code, with its timing worked out. It does not depend on the host.
struct Trace {
  BlockMode mode = BlockMode::trace;
  std::vector<TraceStep> steps;
  Position end;
  bool ends_indirectly = false;  ///< The last instruction computes the address of `end`.
  bool loops = false;            ///< It is a way round a short loop.
  const Fork* fork = nullptr;    ///< The one that it goes on from, if any.
};

/// Whether the instruction can be translated, and has run often enough to be worth it.
bool is_hot(const CachedInstruction& cached);

/// Whether the instruction is overwritten so often that no trace should include it.
bool keeps_changing(const CachedInstruction& cached);

/// The registers whose values are known at a point of a trace.
using Constants = std::array<std::optional<u32>, 16>;

class TracePlanner {
 public:
  using IsTranslated = std::function<bool(const Position&, BlockMode)>;

  TracePlanner(Bus& bus, CodeCache& code, const Probes& probes, const Protection& protection,
               IsTranslated is_translated)
      : bus_(bus),
        code_(code),
        probes_(probes),
        protection_(protection),
        is_translated_(std::move(is_translated)) {}

  /// `regs` are the registers at `start`. The trace is empty if its first instruction cannot be translated.
  Trace plan(Position start, BlockMode mode, const Registers& regs, const Fork* fork = nullptr);

 private:
  void follow_likely_path(Trace& trace, const Registers& regs);
  /// What the instruction at `at` is likely to do. `live` points to the registers if it is the next to run.
  std::optional<TraceStep> predict(const Position& at, BlockMode mode, const Constants& known,
                                   const Registers* live);
  /// Specialises the step's access for the memory at `address`. Returns false if host code cannot make it.
  bool specialise_access(TraceStep& step, u32 address, bool address_is_live);
  /// Aims the step's guard at the part of `range` around its address that meets no other watchpoint.
  bool choose_target(TraceStep& step, AddressRange range) const;
  unsigned worst_case_cycles(const TraceStep& step, const StepCost& timing) const;
  void place_horizon_checks(Trace& trace) const;
  void place_lag_checks(Trace& trace) const;

  Bus& bus_;
  CodeCache& code_;
  const Probes& probes_;
  const Protection& protection_;
  IsTranslated is_translated_;
};

}  // namespace beamsim::jit
