#pragma once

#include <deque>
#include <exception>
#include <memory>

#include "sim/machine/cpu/cpu_state.hpp"
#include "sim/machine/cpu/jit/wait_loop.hpp"

namespace beamsim::jit {

/// A way out of a translation. Until it is linked to another, it returns to the recompiler.
struct Exit {
  enum class Kind : u8 {
    onward,        ///< To the translation of `to` at `pace`.
    other_target,  ///< The access at `to` is not what the translation was specialised for.
    computed,      ///< To an address that is not in the jump table. It has been put in the PC.
    horizon,
    refused,    ///< The instruction at `to` has met a case that host code does not handle.
    bus_error,  ///< The instruction at `to` has set `CpuState::failed_access`.
  };

  Kind kind = Kind::onward;
  Pace pace = Pace::fast;
  Position to;
  u8* jump = nullptr;  ///< The host instruction to redirect.
};

struct Translation {
  const u8* entry = nullptr;
  const u8* past_check = nullptr;  ///< Skips the first look at the horizon.
};

/// What host code works on. All of it must lie within 2 GiB of this object.
struct Runtime {
  /// Where computed branches look for the fast translation of their destination.
  struct Jump {
    u64 target = ~u64{0};  ///< With the Thumb bit.
    const u8* code = nullptr;
  };
  static constexpr u32 jump_slots = 2048;
  static constexpr u32 jump_mask = (jump_slots - 1) * 2;

  CpuState& state;
  Bus& bus;
  Scheduler& scheduler;
  Probes& probes;
  std::deque<Exit> exits;
  std::deque<WaitLoop> wait_loops;
  std::exception_ptr thrown;  ///< By a device. It cannot cross host code, so it waits here.
  u32 scratch = 0;
  const u8* stored_to = nullptr;
  /// For each place at which a line is found in the flash's data cache, where each entry then comes from.
  alignas(32) std::array<std::array<u32, FlashAccelerator::data_lines>,
                         FlashAccelerator::data_lines + 1> data_cache_moves{};
  /// `extra_divide_cycles` for a positive divisor, by the leading zeros of the dividend and of the divisor.
  std::array<std::array<u8, 32>, 33> divide_cycles{};
  std::array<Jump, jump_slots> jumps;
};

/// Turns traces into code for one kind of host.
class Backend : NonCopyable {
 public:
  virtual ~Backend() = default;

  /// Adds the trace's exits to the runtime.
  virtual Translation translate(const Trace& trace) = 0;
  /// Runs host code, and returns the number of the exit that it leaves by.
  virtual u32 enter(const u8* code) = 0;
  virtual void link(const Exit& exit, const u8* code) = 0;
  virtual bool has_room() const = 0;
  virtual void clear() = 0;
};

/// Null if there is none for this host.
std::unique_ptr<Backend> make_backend(Runtime& runtime);

}  // namespace beamsim::jit
