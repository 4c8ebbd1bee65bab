// Stacking and unstacking, and the floating-point context with its lazy save.
#include <algorithm>
#include <cstring>

#include "sim/machine/cpu/exceptions.hpp"

namespace beamsim {
namespace {

using cortex_m::Scb;
using Use = Protection::Use;
namespace exception = cortex_m::exception;

constexpr std::array<u8, 7> stacked_registers{0, 1, 2, 3, 12, lr, pc};
constexpr u32 basic_words = 8;  // Those registers and xPSR.
constexpr u32 fp_words = 18;    // s0-s15, FPSCR and a reserved word.
constexpr u32 stacked_singles = 16;
constexpr u32 padded_frame = 1U << 9;  // Set in the stacked xPSR if a word was skipped to align the frame.
constexpr Cycle fp_frame_cycles = 17;

}  // namespace

/// Waits for DMA, and then keeps the memory while a frame of `size` bytes is transferred.
void Exceptions::occupy_sram(Region sram, u32 size) {
  state_.now += bus_.contention(sram).wait(state_.now);
  bus_.lock(sram, size / 4, state_.now);
  if (sram == Region::sram2) ++state_.now;  // As for an LDM or STM.
}

template <class Word>
[[gnu::always_inline]] inline bool Exceptions::store_words(u32 address, u32 count, Word word) {
  const u32 size = count * 4;
  const Memory::Window* window = bus_.memory().window(address, size);
  if (window == nullptr) return false;
  if (window->region == Region::flash) return true;  // The flash interface drops them without a bus error.
  if (is_sram(window->region)) bus_.catch_up_dma();
  u8* bytes = window->at(address);
  if (const Region timed = bus_.memory().timed_region(*window, address); is_sram(timed))
    occupy_sram(timed, size);
  if (is_sram(window->region)) bus_.before_store(bytes, size, state_.now);
  for (size_t i = 0; i < count; ++i) {
    const u32 value = word(i);
    std::memcpy(bytes + 4 * i, &value, sizeof value);
  }
  return true;
}

bool Exceptions::store_fp_registers(u32 address) {
  const Registers& regs = state_.regs;
  const bool stored = store_words(address, stacked_singles + 1,
                                  [&](size_t i) { return i < stacked_singles ? regs.s[i] : regs.fpscr; });
  state_.now += fp_frame_cycles;
  return stored;
}

bool Exceptions::push_frame() {
  Registers& regs = state_.regs;
  const bool padded = bit(regs.r[sp], 2) && (regs.fp_context || scb_.get(Scb::CCR["STKALIGN"]) != 0);
  regs.r[sp] = (regs.r[sp] & ~3U) - (basic_words + (regs.fp_context ? fp_words : 0) + (padded ? 1 : 0)) * 4;

  const u32 xpsr = regs.program_status() | nvic_.current() | (padded ? padded_frame : 0);
  const auto frame = [&](size_t i) {
    return i < stacked_registers.size() ? regs.r[stacked_registers[i]] : xpsr;
  };
  const u32 fp_frame = regs.r[sp] + basic_words * 4;
  const bool is_lazy = regs.fp_context && scb_.get(Scb::FPCCR["LSPEN"]) != 0;
  const bool with_fp = regs.fp_context && !is_lazy;
  if (mpu_.enabled()) [[unlikely]] {
    const AddressRange stored{regs.r[sp], (basic_words + (with_fp ? fp_words : 0)) * 4};
    if (const std::optional<u32> refused = first_refused(Use::write, stored, privileged()))
      return fail_push(Scb::CFSR["MSTKERR"], "on taking an exception, the stack reached {:#010x}", *refused);
  }
  if (!store_words(regs.r[sp], basic_words, frame) || (with_fp && !store_fp_registers(fp_frame))) {
    return fail_push(Scb::CFSR["STKERR"], "the stack ran out of memory at {:#010x} on taking an exception",
                     regs.r[sp]);
  }
  if (is_lazy) defer_fp_save(fp_frame);
  return true;
}

/// Notes where the FP registers are to go, and what could be done about a fault in saving them.
void Exceptions::defer_fp_save(u32 address) {
  scb_.value(Scb::FPCAR) = address;
  scb_.set(Scb::FPCCR["LSPACT"], 1);
  scb_.set(Scb::FPCCR["USER"], privileged() ? 0 : 1);
  scb_.set(Scb::FPCCR["THREAD"], in_handler() ? 0 : 1);
  scb_.set(Scb::FPCCR["HFRDY"], execution_priority() >= 0 ? 1 : 0);
  scb_.set(Scb::FPCCR["MMRDY"], can_take(exception::mem_manage) ? 1 : 0);
  scb_.set(Scb::FPCCR["BFRDY"], can_take(exception::bus_fault) ? 1 : 0);
  scb_.set(Scb::FPCCR["MONRDY"], has_monitor() ? 1 : 0);
}

void Exceptions::pop_frame(u32 exc_return, Cycle began) {
  Registers& regs = state_.regs;
  const bool thread = (exc_return & to_thread) != 0;
  const bool process = (exc_return & to_process_stack) != 0;
  const bool with_fp = (exc_return & basic_frame) == 0;
  const u32 address = regs.stack_pointer(process) & ~3U;
  const u32 size = (basic_words + (with_fp ? fp_words : 0)) * 4;
  // If the lazy save never happened, the FP registers were never touched.
  const bool loads_fp = with_fp && scb_.get(Scb::FPCCR["LSPACT"]) == 0;
  if (mpu_.enabled()) [[unlikely]] {
    const AddressRange loaded{address, loads_fp ? size : basic_words * 4};
    if (const std::optional<u32> refused = first_refused(Use::read, loaded, !thread || !regs.unprivileged)) {
      return fail_return(Scb::CFSR["MUNSTKERR"], "a handler returned with its stack at {:#010x}", *refused,
                         exc_return);
    }
  }
  const Memory::Window* window = bus_.memory().window(address, size);
  if (window == nullptr) {
    return fail_return(Scb::CFSR["UNSTKERR"],
                       "a handler returned with its stack at {:#010x}, where there is no memory", address,
                       exc_return);
  }
  if (is_sram(window->region)) bus_.catch_up_dma();
  const u8* bytes = window->at(address);
  const auto frame = [&](size_t i) {
    u32 word = 0;
    std::memcpy(&word, &bytes[4 * i], sizeof word);
    return word;
  };
  const u32 xpsr = frame(basic_words - 1);
  const unsigned resumed = bits(xpsr, 8, 0);
  if (thread != (resumed == exception::none)) {
    return fail_return(Scb::CFSR["INVPC"], "a handler returned to a damaged stack frame", xpsr, exc_return);
  }
  for (size_t i = 0; i < stacked_registers.size(); ++i) regs.r[stacked_registers[i]] = frame(i);
  if (loads_fp) {
    for (size_t i = 0; i < stacked_singles; ++i) regs.s[i] = frame(basic_words + i);
    regs.fpscr = frame(basic_words + stacked_singles) & Registers::fpscr_bits;
  }
  if (const Region region = bus_.memory().timed_region(*window, address); is_sram(region))
    occupy_sram(region, size);
  if (loads_fp) state_.now += fp_frame_cycles;

  if (with_fp) scb_.set(Scb::FPCCR["LSPACT"], 0);
  needs_refresh_ |= with_fp || mode_matters();
  regs.fp_context = with_fp;
  regs.select_stack(process);
  const bool padded = (xpsr & padded_frame) != 0 && (with_fp || scb_.get(Scb::CCR["STKALIGN"]) != 0);
  regs.r[sp] = (address + size) | (padded ? 4 : 0);
  regs.r[pc] &= ~1U;
  regs.set_program_status(is_armv6m() ? xpsr & Registers::armv6m_status_bits : xpsr);
  nvic_.set_current(resumed);
  resume(began);
  if (thread && scb_.get(Scb::SCR["SLEEPONEXIT"]) != 0) wait_for_interrupt();
}

bool Exceptions::fpu_enabled() const {
  const u32 access = scb_.get(Scb::CPACR["CP10"]);
  return access == 3 || (access == 1 && privileged());
}

void Exceptions::prepare_fpu() {
  if (!fpu_enabled())
    return raise(Scb::CFSR["NOCP"],
                 "a floating-point instruction while the FPU is off (enable it in SCB->CPACR)");
  Registers& regs = state_.regs;
  if (scb_.get(Scb::FPCCR["LSPACT"]) != 0) {
    scb_.set(Scb::FPCCR["LSPACT"], 0);
    const u32 address = scb_.value(Scb::FPCAR);
    static constexpr const char* cause = "the FP registers could not be saved at {:#010x}";
    const auto fail = [&](const Field& status, u32 at) { raise(status, describe(status, cause, at)); };
    // A lazy save is judged as the code that it is made for would have been.
    const cortex_m::Mpu::Mode mode{scb_.get(Scb::FPCCR["USER"]) == 0, scb_.get(Scb::FPCCR["HFRDY"]) == 0};
    if (const std::optional<u32> refused =
            mpu_.first_refused(Use::write, address, (stacked_singles + 1) * 4, mode))
      return fail(Scb::CFSR["MLSPERR"], *refused);
    if (!store_fp_registers(address)) return fail(Scb::CFSR["LSPERR"], address);
  }
  if (regs.fp_context || scb_.get(Scb::FPCCR["ASPEN"]) == 0) return;
  regs.fp_context = true;
  regs.fpscr = scb_.value(Scb::FPDSCR) & Registers::fpscr_bits;
}

}  // namespace beamsim
