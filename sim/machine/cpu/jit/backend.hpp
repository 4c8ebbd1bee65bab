#pragma once

#include <deque>
#include <exception>
#include <memory>
#include <string_view>

#include "sim/machine/cpu/cpu_state.hpp"
#include "sim/machine/cpu/jit/wait_loop.hpp"

namespace beamsim::jit {

/// A way out of a translation. It returns to the recompiler until it is linked to another translation.
struct Exit {
  enum class Kind : u8 {
    direct,        ///< Execution goes on at `to`, in a translation of the given `mode`.
    guard_failed,  ///< The instruction at `to` is not doing what the translation was specialised for.
    indirect,      ///< A branch target is not in the jump table. It has been put in the PC.
    horizon,       ///< The next event is due.
    fallback,      ///< Unicorn must run the instruction at `to`, which has met a case that host code lacks.
    bus_error,     ///< The instruction at `to` has set `CpuState::failed_access`.
  };

  Kind kind = Kind::direct;
  BlockMode mode = BlockMode::trace;
  Position to;
  u8 refill = 0;             ///< For `CpuState::refill`.
  const u8* jump = nullptr;  ///< The host instruction that linking overwrites.
  const Fork* fork = nullptr;
  /// For `horizon`: where the translation can go on if only events have run, and what it has counted there.
  const u8* resume = nullptr;
  Counts counts;
};

struct Translation {
  const u8* entry = nullptr;
  const u8* past_check = nullptr;  ///< A second entry, which skips the first check of the horizon.
};

/// Counts of guest instructions, which show whether the recompiler is doing its job. They are not saved.
struct Statistics {
  u64 recompiled = 0;  ///< Those that host code has run or skipped.
  u64 skipped = 0;     ///< Those in iterations of wait loops that were counted without being run.
};

/// What host code works on. All of it must lie within 2 GiB of this object.
struct Runtime {
  /// An entry of the jump table, in which indirect branches look up the translation of their target.
  struct Jump {
    u64 target = ~u64{0};  ///< With the Thumb bit.
    const u8* code = nullptr;
  };
  /// Two busy targets that share a slot cost a stop of the CPU each time. Within 32 KiB of code, none do.
  static constexpr u32 jump_slots = 16384;
  static constexpr u32 jump_mask = (jump_slots - 1) * 2;

  CpuState& state;
  Bus& bus;
  Scheduler& scheduler;
  Probes& probes;
  std::deque<Exit> exits;
  std::deque<Fork> forks;
  std::deque<WaitLoop> wait_loops;
  std::deque<Instruction> fp_instructions;  ///< Those that host code may hand to `SoftFloat`.
  bool met_denormal = false;                ///< The last result of `SoftFloat` was one.
  std::exception_ptr thrown;      ///< An exception from a device, which cannot unwind through host code.
  const u8* stored_to = nullptr;  ///< The bytes of a store to marked SRAM, for `Bus::before_store`.
  Cycle began = 0;                ///< The start of an instruction that `looks_ahead`.
  std::array<u64, 2> spilled{};   ///< For routines that run out of registers.
  /// `extra_divide_cycles` for a positive divisor, by the leading zeros of the dividend and of the divisor.
  std::array<std::array<u8, 32>, 33> divide_cycles{};
  std::array<Jump, jump_slots> jumps;
  Statistics statistics;
};

/// Turns traces into host code, and runs it.
class Backend : NonCopyable {
 public:
  virtual ~Backend() = default;

  /// Adds the trace's exits to the runtime.
  virtual Translation translate(const Trace& trace) = 0;
  /// Runs host code, and returns the exit that it leaves by.
  virtual const Exit& enter(const u8* code) = 0;
  virtual void link(const Exit& exit, const u8* code) = 0;
  virtual void link(const Fork& fork, const u8* code) = 0;
  virtual bool has_room() const = 0;
  virtual void clear() = 0;
};

/// Whether host code may use what not every processor of its kind has, such as AVX2. Tests clear it.
inline bool use_host_extensions = true;

/// Why there is no back end for this build or this processor, or empty if there is one.
std::string_view why_unsupported();
/// For a supported host only. Null if the system refuses executable memory.
std::unique_ptr<Backend> make_backend(Runtime& runtime);

}  // namespace beamsim::jit
