#pragma once

#include <functional>

#include "sim/machine/cpu/jit/emitter.hpp"
#include "sim/machine/cpu/jit/flag_use.hpp"

namespace beamsim::jit {

constexpr LogEntry::Kind fetch_stall = LogEntry::Kind::fetch_stall;
constexpr LogEntry::Kind data_stall = LogEntry::Kind::data_stall;

/// The routines that translations share, most of them to reach C++. `Emitter` says what they do.
class Thunks {
 public:
  using Emit = std::function<void(Emitter&)>;

  virtual const u8* leave() const = 0;
  /// The routine that stands in for a C++ function, which `emit` makes when it is first wanted. `variant`
  /// tells apart those that are specialised, and is not 0 for them.
  virtual const u8* routine(uintptr_t function, u64 variant, const Emit& emit) = 0;

  template <class Function>
  const u8* to(Function* function) {
    const auto address = reinterpret_cast<uintptr_t>(function);
    return routine(address, 0, [=](Emitter& e) { e.emit_thunk(address); });
  }

 protected:
  ~Thunks() = default;
};

/// Lowers one trace to the steps of an `Emitter`. It holds all the rules of host code, and knows no host.
/// Each instruction goes through three stages:
///
///  1. `prepare` has the guards. They may exit, so it changes no guest state before the last of them.
///  2. `fetch` adds the stalls of fetching the instruction. It keeps t0.
///  3. `execute` does the rest.
///
/// Its methods are in one file for each family of instructions.
class Translator {
 public:
  Translator(Emitter& emitter, Thunks& thunks, const Trace& trace)
      : e_(emitter),
        thunks_(thunks),
        trace_(trace),
        runtime_(emitter.runtime()),
        flags_(emitter.state().regs.flags),
        flash_(emitter.runtime().bus.accelerator()) {}

  /// Emits the code that usually runs and then the code that seldom does, all to be placed at `address`.
  Translation emit(const u8* address);

 private:
  using enum Condition;

  const Instruction& in() const { return step_->instruction(); }
  const Target& target() const { return step_->target; }
  /// An address that equals the cycle at which this instruction starts, plus `later`.
  Operand time(unsigned later = 0) const { return memory_at(clock, counts_.cycles + later); }

  Operand home(u8 guest) const { return e_.home(guest); }
  /// A register in which to compute the guest register's next value: its home, or else `scratch`.
  Operand result_register(u8 guest, Operand scratch) const {
    return guest != no_register && e_.pins(guest) ? home(guest) : scratch;
  }
  /// A register that holds the guest register's value, for reading only: its home, or else `scratch`.
  Operand value(u8 guest, Operand scratch);
  void assign(u8 guest, Operand from) { e_.move(home(guest), from); }

  /// Calls `function(runtime, t0, t1, t2)`. Its result comes back in t1, and t0 is kept.
  template <class Function>
  void call(Function* function) {
    e_.call(thunks_.to(function));
  }
  /// Likewise, with `time(later)` in t1 and `argument` in t2.
  template <class Function>
  void call_at(unsigned later, Function* function, Operand argument) {
    e_.move(argument.is_constant() ? t2.wide() : t2, argument);
    e_.load_address(t1.wide(), time(later));
    call(function);
  }

  // translator.cpp: control flow, time and exits.
  void translate_step();
  void jump_near_horizon(unsigned lookahead, Label label);
  void check_horizon(unsigned lookahead);
  void pause_at_horizon();
  void prepare();
  void guard_frame();
  void fetch();
  void wait_for_sram(Region region, unsigned later, LogEntry::Kind kind);
  void execute();
  void branch();
  void leave_if(Condition condition, const Exit& exit, const StepCost* timing);
  void finish();
  void jump_indirectly();
  void skip_if_wait_loop();
  void flush_counts(bool by_side_exit = false);
  void note_address(const u8*& address);
  Exit& emit_exit(Exit exit);
  Label exit_label(Exit exit);
  Label exit_here(Exit::Kind kind) { return exit_label({kind, trace_.mode, here_}); }
  /// The exit that follows an instruction whose cost is `last`.
  Exit direct_exit(const Position& to, const StepCost& last) const;
  /// Returns the label of code that `emit` will add out of line, with the counts as they are at this point.
  Label cold_path(std::function<void()> emit);

  // pass_log.cpp
  bool tracing() const { return runtime_.probes.tracing(); }
  size_t step_index() const { return static_cast<size_t>(step_ - trace_.steps.data()); }
  void lay_out_pass();
  // The rest overwrite t2. A value must not be in memory.
  void log_entry(PassLog::Tape<LogEntry>& tape, u32 path, Operand value);
  void log_for_step(LogEntry::Kind kind, Operand value);
  /// It overwrites t1 too.
  void log_address();
  void end_pass(unsigned steps, bool by_side_exit = false);
  /// Adds cycles, a constant or t1, to the clock, and logs them.
  void stall(Operand cycles, LogEntry::Kind kind);

  // flags.cpp
  /// Sets the host's flags, and returns the condition that they meet if the guest's `condition` passes.
  Condition test(u8 condition);
  bool is_live(u8 flag) const { return (flags_written(*step_) & step_->live_flags & flag) != 0; }
  /// Stores the live flags of an operation, unless it defers them. The host's flags hold those in `computed`.
  void store_flags(Operand result, u8 computed = 0);
  void store_host_flags(u8 flags, Operand result);
  /// Sets the host's flags by `comparison_`. It overwrites t1, where it leaves the result if that is wanted.
  void repeat_comparison(bool wants_result);
  void follow_comparison();
  void compare_with_zero();
  void transfer_apsr();
  void write_nzcv(Operand from);
  void set_q_if(Condition condition);

  // arithmetic.cpp
  void data_processing();
  void move_or_shift();
  Operand second_operand(Operand scratch);
  Operand shifted_by_constant(Operand scratch, bool store_carry);
  void shift_by_register(Operand to);
  void bit_operation();
  void reverse(Operand to);
  /// Assigns t0 plus a guest register to rd. `no_register` stands for an addend that the instruction lacks.
  void assign_sum(u8 addend);
  void multiply();
  void multiply_long();
  void assign_long();
  void guard_division();
  void divide();

  // dsp.cpp
  void load_half(Operand to, u8 guest, bool top);
  void dsp_multiply();
  void clamp(unsigned width, bool is_signed);
  void saturate();
  void saturate_halves();
  void lanes(LaneOp::Result result, Operand to);
  void parallel();
  void packed_operation();

  // memory.cpp
  bool counts_from_base() const;
  void guard_access();
  void guard_marks(const u8* marks, Exit::Kind way_out);
  void guard_lag();
  void report_access();
  void check_reach(Region region);
  /// Loads the address of the access's data, plus `offset`.
  void load_data_address(Operand to, u32 offset);
  /// The operand for the access's data, if `origin` is its memory, or for the data's marks.
  Operand data(const u8* origin, u32 offset, u32 size) const;
  void transfer();
  void store_access_pc();
  void lock_sram(Region region);
  void transfer_on_bus();
  void load_item(u8 guest, Operand from);
  void post_store();
  void advance_posted_cursor();
  void write_back();

  // protection.cpp
  void guard_protection(Protection::Use use);

  // flash.cpp
  void fetch_line(LineFetch line, unsigned later);
  /// Calls a routine that does the usual work of `function`, and otherwise jumps to the thunk that `lower`
  /// gets.
  template <class Function, class Emit>
  void call_specialised(Function* function, u32 variant, Emit lower);
  void miss_line(LineFetch line, unsigned later);
  void fetch_unused_line(const StepCost& timing);
  void read_flash();
  /// The flash line that holds the byte of the data at `offset`, if the address is a constant.
  std::optional<u32> constant_line(u32 offset, u32 line_size) const;
  /// These leave in t2 that byte's place in flash, or the number of its line, whether or not it is a
  /// constant.
  void load_flash_offset(u32 offset);
  void load_flash_line(u32 offset, u32 line_size);
  void touch_data_line(u32 offset);
  void read_direct_mapped();
  void touch_direct_mapped(u32 line, LogEntry::Kind kind);
  void fill_direct_mapped(Operand tag, Operand line, LogEntry::Kind kind);

  // floating_point.cpp
  Operand single(u8 index) const { return e_.field(runtime_.state.regs.s[index]); }
  Operand fpscr() const { return e_.field(runtime_.state.regs.fpscr); }
  void prepare_fp();
  void guard_fp_mode();
  void compute_fp_in_software();
  void compute_fp(Label unusual);
  void multiply_and_accumulate(Label unusual);
  void compare_magnitude(Operand number, u32 least, u32 limit);
  void check_fp_operands(Label unusual);
  void check_fp_result(Operand result, bool is_sum, Label unusual);
  void convert_fp(Label unusual);
  void compare_fp(Label unusual);
  void execute_fp();

  Emitter& e_;
  Thunks& thunks_;
  const Trace& trace_;
  Runtime& runtime_;
  const Flags& flags_;
  const FlashAccelerator& flash_;

  // What is known at the point that has been reached in the trace.
  const TraceStep* step_ = nullptr;
  Position here_;
  Counts counts_;
  Comparison comparison_;
  bool fpu_checked_ = false;
  bool fp_mode_checked_ = false;
  std::vector<u16> lines_fetched_;
  DirectMappedCache known_lines_;
  std::optional<u32> latest_data_line_;

  const PassLayout* layout_ = nullptr;  // Set while tracing.
  unsigned addresses_logged_ = 0;
  u32 last_path_ = 0;
  const Label past_check_ = e_.new_label();
  std::deque<std::function<void()>> cold_paths_;
  std::vector<std::pair<const u8**, Label>> addresses_;  // To be filled in once the code is complete.
};

}  // namespace beamsim::jit
