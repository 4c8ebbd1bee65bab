#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "sim/machine/cpu/code_cache.hpp"
#include "sim/machine/cpu/registers.hpp"

namespace beamsim::jit {

/// A place in the program, with all that a translation starting there may take for granted.
struct Position {
  u32 address = 0;
  u8 it = 0;
  u8 holds = always;  ///< A condition that the flags are known to satisfy.
  Pipeline pipeline;

  bool operator==(const Position&) const = default;
};

enum class Pace : u8 {
  fast,        ///< Many instructions, with a look at the horizon every so often.
  careful,     ///< One instruction, for when the horizon is near.
  flash_busy,  ///< Careful throughout, since any read of flash may take very long.
};

/// Sets of the N, Z, C and V flags. N and Z are always written together.
constexpr u8 flag_nz = 1;
constexpr u8 flag_c = 2;
constexpr u8 flag_v = 4;
constexpr u8 all_flags = flag_nz | flag_c | flag_v;

/// The addresses that an access is specialised for. Any other leaves the translation.
struct Target {
  u32 base = 0;
  u32 size = 0;
  u8* bytes = nullptr;         ///< Null if the access goes through the bus: a register, or a store to flash.
  bool marked = false;         ///< It stores to marked SRAM, and must announce that.
  std::optional<u32> address;  ///< If it is known already.
};

/// One instruction on the path that a trace follows.
struct TraceStep {
  Site* site = nullptr;
  Position at;
  Outcome outcome;
  StepCost timing;
  Target target;
  std::optional<u32> constant;  ///< What a load from flash gives.

  /// The path depends on this condition of an IT block, or of a branch, holding.
  u8 condition = always;
  /// Where a conditional branch goes when it does not follow the path, and what it costs then.
  Position other_way;
  u8 other_way_cycles = 0;

  /// If set, the horizon is checked here: at most so many cycles pass before the last instruction that the
  /// check stands for starts.
  std::optional<unsigned> lookahead;
  unsigned longest = 0;         ///< Its cost with every stall at its worst.
  u8 flags_wanted = all_flags;  ///< Those that something may look at before they are written again.

  const Instruction& instruction() const { return site->instruction; }
  bool is_posted() const { return outcome.data.region == Region::io_port && instruction().is_store(); }
  bool uses_bus() const {
    return outcome.data.region != Region::none && target.bytes == nullptr && !is_posted();
  }
};

/// A likely path through hot code: what is to be translated, with its timing worked out. It knows no host.
struct Trace {
  Pace pace = Pace::fast;
  std::vector<TraceStep> steps;
  Position end;
  bool ends_indirectly = false;  ///< The last instruction computes the address of `end`.
};

u8 flags_read(const TraceStep& step);
u8 flags_written(const TraceStep& step);

/// Whether the instruction has run often enough, and is of a kind that we translate.
bool is_hot(const Site& site);

/// The registers whose values are known at a point of a trace.
using Constants = std::array<std::optional<u32>, 16>;

class TracePlanner {
 public:
  using IsTranslated = std::function<bool(const Position&)>;

  TracePlanner(Bus& bus, CodeCache& code, const Probes& probes, IsTranslated is_translated)
      : bus_(bus), code_(code), probes_(probes), is_translated_(std::move(is_translated)) {}

  /// `regs` are the registers at `start`. The trace is empty if its first instruction cannot be translated.
  Trace plan(Position start, Pace pace, const Registers& regs);

 private:
  /// What the instruction there is likely to do. `live` are its registers, if it is the next to run.
  std::optional<TraceStep> predict(const Position& at, Pace pace, const Constants& known,
                                   const Registers* live);
  bool aim(TraceStep& step, u32 address, bool address_is_live, Pace pace);
  unsigned longest_cost(const TraceStep& step) const;

  Bus& bus_;
  CodeCache& code_;
  const Probes& probes_;
  IsTranslated is_translated_;
};

}  // namespace beamsim::jit
