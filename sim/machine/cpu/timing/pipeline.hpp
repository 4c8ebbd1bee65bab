#pragma once

#include <cstring>
#include <optional>
#include <type_traits>

#include "sim/machine/bus/flash_accelerator.hpp"
#include "sim/machine/cpu/decoder/instruction.hpp"
#include "sim/machine/cpu/timing/fetch_queue.hpp"

namespace beamsim {

/// Where an instruction's data is.
struct Access {
  Region region = Region::none;
  u8 misalignment = 0;      ///< The address modulo the width.
  bool is_private = false;  ///< One of the core's own registers, which the write buffer does not serve.

  static Access of(const Instruction& in, u32 address, const Memory& memory) {
    return {memory.region(address, in.bytes()), static_cast<u8>(address & (in.width - 1)),
            address >= Memory::private_bus.base};
  }

  bool operator==(const Access&) const = default;
};

/// What happened to an instruction, as far as its cost depends on it.
struct Outcome {
  Region code = Region::flash;
  bool in_it_block = false;
  bool executed = true;  ///< Not skipped by an IT block.
  bool branched = false;
  Access data;

  bool operator==(const Outcome&) const = default;
};

/// The cost of one instruction with no wait states, and the places where memory may stall it. A stall holds
/// up the whole pipeline, so the stalls are simply added, in the order of the members here.
struct StepCost {
  std::array<std::optional<LineFetch>, 2> lines;  ///< A second is asked for a cycle after the first.
  bool fetch_contends = false;                    ///< The fetch, from SRAM, waits for DMA.
  /// A line that a branch has had fetched in vain. The bus cannot drop a request, so a miss still takes time.
  /// It is asked for in the last of `cycles`.
  std::optional<LineFetch> unused_line;
  u8 access_at = 0;            ///< The cycle of the first data transfer, counted from the start.
  bool data_contends = false;  ///< That transfer waits for flash or for DMA.
  u8 cycles = 0;
  u8 refill = 0;  ///< Those of `cycles` in which a branch only waits for its target.
};

/// What the processor's pipeline carries from one instruction to the next. See docs/reference/timing.md.
///
/// `advance` is a pure function of this small value and its arguments. So the recompiler can evaluate it
/// while translating, and a cost never depends on where blocks are cut. As constructed, it is the state
/// after a branch.
struct Pipeline {
  /// How the last instruction uses the data bus as it ends, which decides what may overlap it.
  enum class Tail : u8 {
    none,
    load,
    store,
    indexed_store,
    fp_load,
    fp_store,
    slow_store,  ///< A store that has still to spend SRAM2's extra cycle.
  };

  u16 just_written = 0;   ///< The registers that the last instruction wrote in its last cycle.
  u16 unforwarded = 0;    ///< Those of them that delay an address by a cycle.
  bool refilling = true;  ///< Nothing has been executed since a branch or an exception.

  // Fetching depends on what is decoded, so the last cycles of an instruction are run with the next one.
  FetchQueue queue;
  u16 data_cycles = 0;  ///< A bit for each cycle from now in which data keeps the fetch unit waiting.
  u8 cycles_left = 1;
  bool holds_fetch = false;  ///< In those last cycles, the fetch unit does not count on the queue moving.

  bool can_fold_it = false;
  Tail tail = Tail::none;
  Region tail_region = Region::none;
  u8 store_in_flight = 0;  ///< Cycles for which the write buffer may still hold an SRAM store.
  u8 fp_result = no_register;
  u8 fp_busy = 0;  ///< Cycles left of a divide, a square root or a multiply and accumulate.

  /// The state after stacking or unstacking, during which the queue has filled from `address`.
  static const Pipeline& after_exception(u32 address) {
    static constexpr std::array<Pipeline, 2> states{
        {{.queue = FetchQueue::full(0)}, {.queue = FetchQueue::full(2)}}};
    return states[address / 2 % 2];
  }

  StepCost advance(const Instruction& in, Outcome outcome);

  /// Whether it is as constructed. After a branch, only a busy FPU can make it differ.
  bool is_initial() const { return refilling && queue.halfwords == 0 && fp_busy == 0; }
  bool operator==(const Pipeline& other) const { return std::memcmp(this, &other, sizeof other) == 0; }

  template <class A>
  void serialize(A& archive) {
    archive(just_written, unforwarded, refilling, queue, data_cycles, cycles_left, holds_fetch, can_fold_it,
            tail, tail_region, store_in_flight, fp_result, fp_busy);
  }

 private:
  StepCost advance_two_stages(const Instruction& in, Outcome outcome);
};

static_assert(std::has_unique_object_representations_v<Pipeline>, "it is compared byte by byte");

/// The cycles that a divide takes beyond those that `Pipeline` charges, which depend on its operands.
unsigned extra_divide_cycles(u32 dividend, u32 divisor, bool is_signed);
constexpr unsigned max_extra_divide_cycles = 10;

}  // namespace beamsim
