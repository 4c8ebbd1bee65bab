#pragma once

#include <cstring>
#include <functional>
#include <span>

#include "base/types.hpp"

namespace beamsim {

/// Copies an item of 1, 2 or 4 bytes. A copy of a known size needs no call.
inline void copy_item(void* to, const void* from, size_t size) {
  switch (size) {
    case 1: std::memcpy(to, from, 1); break;
    case 2: std::memcpy(to, from, 2); break;
    default: std::memcpy(to, from, 4);
  }
}

/// Cycles in which a master holds a bus slave: `count` times `length` cycles, `period` apart.
struct Slots {
  Cycle first = 0;
  u32 length = 0;
  u32 period = 1;
  u32 count = 1;

  bool operator==(const Slots&) const = default;

  template <class A>
  void serialize(A& archive) {
    archive(first, length, period, count);
  }
};

/// How the flash interface is set up.
struct FlashSettings {
  u8 wait_states = 0;
  bool prefetch = false;
  bool instruction_cache = false;
  bool data_cache = false;

  bool operator==(const FlashSettings&) const = default;
};

class LateMemory;

/// A DMA controller that can let the CPU run ahead of it, as it knows what it will do meanwhile.
class LaggingDma {
 public:
  /// Tries to begin. It is called between instructions.
  virtual void lag(LateMemory& memory) = 0;
  /// Moves the items that have completed by now, and goes on with an event for each.
  virtual void catch_up() = 0;

 protected:
  ~LaggingDma() = default;
};

/// A DMA controller that has withdrawn a stream's slots, and works them out again only when it must.
class UndecidedDma {
 public:
  /// Reserves the slots that the stream has had since then, and those to come.
  virtual void decide() = 0;

 protected:
  ~UndecidedDma() = default;
};

/// The chip's memories, as its DMA controllers and system devices see them.
class SystemMemory : NonCopyable {
 public:
  /// DMA streams are told apart by a number below this.
  static constexpr unsigned max_streams = 16;

  virtual ~SystemMemory() = default;

  /// The bytes from `address` to the end of its memory. Empty where DMA reaches no memory, CCM included.
  virtual std::span<const u8> dma_view(u32 address) const = 0;
  /// False, with nothing written, unless all of it is RAM that DMA reaches.
  virtual bool dma_write(u32 address, std::span<const u8> bytes) = 0;

  /// Reserves the memory at `address` for the stream, so that the CPU waits for it. The slots replace those
  /// that the stream has not yet asked for. An empty list only cancels.
  virtual void reserve(unsigned stream, u32 address, std::span<const Slots> slots) = 0;
  /// Cancels the stream's slots at `address`, and leaves the waits there unknown until it reserves again.
  virtual void withdraw(unsigned stream, u32 address) = 0;
  /// The controller that has done so. `decide_slots` must be called before a wait is looked up.
  UndecidedDma* undecided = nullptr;
  void decide_slots() const {
    if (undecided != nullptr) [[unlikely]]
      undecided->decide();
  }

  /// Names the bytes that the stream has yet to read and will read late, in bulk. A size of 0 ends the watch.
  /// Watches and reservations are saved with the memory, so a stream need not renew them after a load.
  virtual void watch(unsigned stream, u32 address, u32 size) = 0;
  /// Called, with time advanced to the store, before the CPU or DMA changes a byte that a stream watches.
  std::function<void(unsigned stream, u32 address)> before_watched_store;

  /// The CPU keeps a memory to itself through an LDM, an STM or an exception's stack frame (AN4031, 2.1.3).
  static constexpr unsigned longest_lock = 14;
  /// Asks for `on_lock` whenever that begins, before cycle `until`, in the memory at `address`.
  virtual void watch_locks(unsigned stream, u32 address, Cycle until) = 0;
  /// Called with time advanced to the first of the `cycles`.
  std::function<void(unsigned stream, unsigned cycles)> on_lock;

  /// A controller that would like to let the CPU run ahead of it, and one that is doing so.
  LaggingDma* ready_to_lag = nullptr;
  LaggingDma* lagging = nullptr;
  /// Must be called before anything that could tell that a controller lags or is undecided.
  void catch_up_dma() const {
    decide_slots();
    if (lagging != nullptr) [[unlikely]]
      lagging->catch_up();
  }

  enum class BootMemory { flash, system, external, sram };  ///< In the order of SYSCFG's MEM_MODE.
  virtual void map_at_zero(BootMemory memory) = 0;

  virtual void configure_flash(FlashSettings settings) = 0;
  virtual void clear_flash_caches(bool instruction, bool data) = 0;
  virtual std::span<const u8> flash() const = 0;
  /// Replaces flash contents, for the flash interface's program and erase.
  virtual void change_flash(u32 offset, std::span<const u8> bytes) = 0;
  /// While the flash is being programmed or erased, a read that reaches it waits.
  virtual void hold_flash_until(Cycle time) = 0;
};

}  // namespace beamsim
