#pragma once

#include <functional>

#include "sim/machine/cpu/jit/x64/emitter.hpp"

namespace beamsim::jit::x64 {

constexpr size_t fetch_stall = offsetof(Executed, fetch_stall);
constexpr size_t data_stall = offsetof(Executed, data_stall);

/// Emits the host code of one trace. Each instruction goes through three stages:
///
///  1. `prepare` may leave by an exit, and so changes nothing. What it works out stays in eax.
///  2. `fetch` adds the stalls of fetching the instruction.
///  3. `carry_out` does the rest.
///
/// Its methods are in one file for each family of instructions.
class Translator {
 public:
  Translator(Emitter& emitter, const Support& support, const Trace& trace)
      : a_(emitter), support_(support), trace_(trace), flags_(emitter.state().regs.flags) {}

  /// Emits the path, and returns the label after its first check of the horizon.
  Label emit_path();
  /// Emits what the path jumps aside to, and returns the jump of each exit that it and the path have.
  std::vector<std::pair<Exit*, Label>> emit_detours();

 private:
  /// What the host's flags say about the guest's.
  enum class HostFlags : u8 { nothing, result, sum, difference };

  const Instruction& in() const { return step_->instruction(); }
  Mem time(unsigned later = 0) const { return x86::ptr(clock, static_cast<i32>(cycles_ + later)); }

  // translator.cpp: control flow, time and exits.
  void translate_step();
  void check_horizon(unsigned lookahead);
  void prepare();
  void fetch();

  void wait_for_sram(Region region, unsigned later, size_t member);
  void carry_out();
  void branch();
  Label other_way();
  void finish();
  void settle();
  void jump_out(Exit exit);

  Label exit_label(Exit exit);
  Label exit_here(Exit::Kind kind) { return exit_label({kind, trace_.pace, here_}); }
  Exit onward(const Position& to) const;
  /// A label for code that is emitted out of the way, as if at this point of the trace.
  Label detour(std::function<void()> emit);
  void call_keeping_rax(const u8* function, u32 argument, unsigned later);

  // notes.cpp: the records that observers get while tracing.
  bool tracing() const { return a_.runtime().probes.tracing(); }
  /// A member of this instruction's record. Uses `spare`.
  Mem record(size_t offset, u32 size, const Gp& spare);
  void begin_record();
  void describe(Outcome outcome, unsigned cycles);
  void count_records(unsigned count);
  /// Adds to the clock, and to that member of the record. Uses edx.
  void stall(const Operand& cycles, size_t member);

  // flags.cpp
  /// Returns the host condition under which the guest's holds. Uses ecx.
  CondCode test(u8 condition);
  bool wants(u8 flag) const { return (flags_written(*step_) & step_->flags_wanted & flag) != 0; }
  void keep_flags(const Gp& result, HostFlags kind);
  void read_flags();
  void write_flags(const Operand& apsr, bool nzcv, bool q, bool ge);
  void note_saturation(CondCode when);

  // arithmetic.cpp
  void data_processing();
  Operand second_operand();
  void shift_by_constant(const Gp& to, bool keep_carry);
  void shift_by_register();
  void bit_operation();
  void multiply();
  void multiply_long();
  void assign_long();
  void divide();

  // dsp.cpp
  void load_half(const Gp& to, u8 guest, bool top);
  void multiply_parts();

  void clamp(unsigned width, bool is_signed);
  void saturate();
  void saturate_halves();
  void lanes(bool subtract, const x86::Xmm& result, const x86::Xmm& greater_or_equal);
  void parallel();
  void packed_operation();

  // memory.cpp
  void locate();
  void guard_marks();
  void guard_watchpoints();
  /// The host address of the data, if the table that starts at `origin` stood where its memory does.
  Mem data(const u8* origin, u32 offset, u32 size) const;
  void transfer();
  void lock_sram(Region region);
  void transfer_on_bus();
  void load_item(u8 guest, const Operand& from);
  void post_store();
  void count_posted();
  void write_back();

  // flash.cpp: its caches.
  void fetch_line(LineFetch line, unsigned later);
  void read_flash();
  void touch_data_line();
  void read_direct_mapped();
  void touch_direct_mapped(u32 line, size_t member);
  void stall_unless_equal(size_t member);

  // floating_point.cpp
  void prepare_fp();
  void compute_fp(const std::function<void(bool zero_is_exact)>& check);
  void prepare_fp_arithmetic();
  void prepare_fp_to_integer();
  void carry_out_fp();

  Emitter& a_;
  const Support& support_;
  const Trace& trace_;
  const Flags& flags_;

  // Of the point reached in the trace.
  const TraceStep* step_ = nullptr;
  Position here_;
  unsigned cycles_ = 0;  // Not yet added to the clock.
  unsigned instructions_ = 0;
  unsigned posted_ = 0;  // Stores that the cursor has not yet been moved past.
  HostFlags host_flags_ = HostFlags::nothing;
  bool fpu_checked_ = false;
  std::vector<u16> lines_fetched_;
  DirectMappedCache surely_held_;

  Label past_check_;
  std::deque<std::function<void()>> detours_;
  std::vector<std::pair<Exit*, Label>> jumps_;
};

}  // namespace beamsim::jit::x64
