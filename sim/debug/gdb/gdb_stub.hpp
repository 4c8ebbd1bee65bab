#pragma once

#include "sim/debug/gdb/gdb_monitor.hpp"
#include "sim/debug/inspection/core_registers.hpp"

namespace beamsim {

/// One conversation in GDB's remote serial protocol, without its socket. The firmware is halted from the
/// first packet on, and resumes when GDB detaches. If the connection merely ends, it stays halted for the
/// next.
class GdbStub : NonCopyable {
 public:
  static constexpr size_t max_packet = 0x4000;

  enum class State { silent, attached, detached, disconnected, killed, exited };

  explicit GdbStub(Debugger& debugger);
  ~GdbStub() { leave(State::disconnected); }

  void receive(std::string_view bytes);
  /// Tells GDB if the debugger has stopped. Call it after advancing the debugger.
  void poll();
  /// Tells GDB that there is no more to run.
  void announce_exit(int code);
  /// What is to be sent. The caller takes it.
  std::string output;

  /// The other end is no GDB, or does not read what it is sent.
  bool broken() const { return broken_; }
  State state() const { return state_; }

 private:
  /// Holds nothing if the answer comes later.
  using Reply = std::optional<std::string>;
  class Fields;

  void take_packet();
  void send(std::string_view payload);
  void print(std::string_view text);
  void attach();
  void leave(State state);

  Reply answer(std::string_view packet);
  Reply answer_by_name(std::string_view packet);
  std::string read_memory(Fields fields);
  std::string write_memory(Fields fields, bool binary);
  std::string write_registers(std::span<const CoreRegister> registers, std::string_view hex);
  std::string change_breakpoint(Fields fields, bool insert);
  Reply resume(std::string_view action, Direction direction = Direction::forwards);
  std::string restart();
  bool steps_again(const Stop& stop);
  std::string describe(const Stop& stop);

  Debugger& debugger_;
  GdbMonitor monitor_;
  std::span<const CoreRegister> registers_;

  std::string packet_;  // From its `$` on.
  std::string last_sent_;
  bool acknowledges_ = true;
  bool broken_ = false;
  State state_ = State::silent;

  /// By type, address and size, as GDB names them.
  std::map<std::tuple<u32, u32, u32>, unsigned> breakpoints_;

  /// A `continue` or step whose stop reply GDB is waiting for.
  struct Resumption {
    Direction direction = Direction::forwards;
    Step step = Step::own_instruction;
    unsigned steps_left = 0;
    AddressRange range;  ///< It steps on while the PC is in here.
    unsigned steps_in_range = 0;
    std::optional<Stop> postponed;  ///< This is reported after one more step.
  };
  std::optional<Resumption> resumption_;
};

}  // namespace beamsim
