#include "sim/debug/gdb/gdb_stub.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <numeric>

#include "base/text.hpp"
#include "sim/analysis/wording.hpp"
#include "sim/machine/cpu/decoder/instruction.hpp"
#include "sim/session/session.hpp"

namespace beamsim {
namespace {

using Reason = Stop::Reason;

constexpr const char* failure = "E01";
constexpr const char* trapped = "T05";
constexpr char interrupt = '\x03';
/// The types of the Z packet.
enum Type : u32 { software, hardware, on_store, on_load, on_access };

struct BadPacket : std::exception {};

u8 checksum(std::string_view payload) {
  return static_cast<u8>(std::accumulate(payload.begin(), payload.end(), 0));
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (const u8 byte : bytes) hex += {digits[byte / 16], digits[byte % 16]};
  return hex;
}

std::optional<u32> hex_number(std::string_view hex) {
  u32 value = 0;
  const auto [last, error] = std::from_chars(hex.begin(), hex.end(), value, 16);
  return error == std::errc() && last == hex.end() ? std::optional(value) : std::nullopt;
}

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    const std::optional<u32> byte = hex_number(hex.substr(i, 2));
    if (!byte || i + 1 == hex.size()) throw BadPacket();
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

std::string unescaped(std::string_view data) {
  constexpr char flipped = 0x20;
  std::string bytes;
  for (size_t i = 0; i < data.size(); ++i) {
    bytes += data[i] == '}' && i + 1 < data.size() ? static_cast<char>(data[++i] ^ flipped) : data[i];
  }
  return bytes;
}

std::string bytes_of(const CoreRegister& reg, Machine& machine) {
  const u64 value = reg.read(machine);
  return {reinterpret_cast<const char*>(&value), reg.size};
}

}  // namespace

/// The arguments of a packet, from left to right.
class GdbStub::Fields {
 public:
  explicit Fields(std::string_view text) : rest(text) {}

  u32 number() {
    const size_t end = std::min(rest.find_first_of(",:;="), rest.size());
    const std::optional<u32> value = hex_number(rest.substr(0, end));
    if (!value) throw BadPacket();
    rest.remove_prefix(std::min(end + 1, rest.size()));
    return *value;
  }
  bool skip(std::string_view prefix) {
    const bool found = rest.starts_with(prefix);
    if (found) rest.remove_prefix(prefix.size());
    return found;
  }

  std::string_view rest;
};

GdbStub::GdbStub(Debugger& debugger)
    : debugger_(debugger), monitor_(debugger), registers_(core_registers(debugger.session().processor())) {}

void GdbStub::receive(std::string_view bytes) {
  constexpr size_t max_unread = 64 * max_packet;
  for (const char byte : bytes) {
    if (broken_) return;
    if (!packet_.empty() || byte == '$') {
      packet_ += byte;
      if (packet_.size() > 3 && packet_[packet_.size() - 3] == '#') take_packet();
    } else if (byte == interrupt) {
      if (resumption_) resumption_ = Resumption{.postponed = Stop{}};
      debugger_.pause();
    } else if (byte == '-') {
      output += last_sent_;
    } else if (byte != '+') {
      broken_ = true;  // This is not GDB. It may be a browser that a web page has sent here.
    }
    broken_ |= packet_.size() > 2 * max_packet || output.size() > max_unread;
  }
}

void GdbStub::take_packet() {
  const std::string packet = std::exchange(packet_, {});
  const std::string_view payload = std::string_view(packet).substr(1, packet.size() - 4);
  const bool intact = hex_number(std::string_view(packet).substr(packet.size() - 2)) == checksum(payload);
  if (acknowledges_) output += intact ? '+' : '-';
  if (!intact) return;
  if (state_ == State::silent) attach();
  try {
    if (const Reply reply = answer(payload)) send(*reply);
  } catch (const BadPacket&) {
    send(failure);
  }
}

void GdbStub::send(std::string_view payload) {
  last_sent_ = fmt::format("${}#{:02x}", payload, checksum(payload));
  output += last_sent_;
}

void GdbStub::print(std::string_view text) {
  constexpr size_t piece = 1000;
  const std::string lines = sanitise(text) + '\n';
  for (size_t at = 0; at < lines.size(); at += piece) send('O' + to_hex(lines.substr(at, piece)));
}

void GdbStub::attach() {
  state_ = State::attached;
  debugger_.pause();
  debugger_.set_attached(true);
}

void GdbStub::leave(State state) {
  for (const auto& [key, id] : breakpoints_) debugger_.remove_breakpoint(id);
  breakpoints_.clear();
  monitor_.remove_breakpoints();
  resumption_.reset();
  if (state_ == State::attached) {
    debugger_.pause();
    debugger_.set_attached(false);
    if (state == State::detached) debugger_.run();
  }
  state_ = state;
}

void GdbStub::announce_exit(int code) {
  if (resumption_) send(fmt::format("W{:02x}", static_cast<u8>(code)));
  leave(State::exited);
}

GdbStub::Reply GdbStub::answer(std::string_view packet) {
  if (packet.empty()) return "";
  Machine& machine = debugger_.session().machine();
  Fields fields(packet.substr(1));
  switch (packet[0]) {
    case '?': return trapped;
    case '!':
    case 'H':
    case 'T': return "OK";
    case 'g': {
      std::string bytes;
      for (const CoreRegister& reg : registers_) bytes += bytes_of(reg, machine);
      return to_hex(bytes);
    }
    case 'G': return write_registers(registers_, fields.rest);
    case 'p':
    case 'P': {
      const u32 number = fields.number();
      if (number >= registers_.size()) return failure;
      return packet[0] == 'p' ? to_hex(bytes_of(registers_[number], machine))
                              : write_registers(registers_.subspan(number, 1), fields.rest);
    }
    case 'm': return read_memory(fields);
    case 'M':
    case 'X': return write_memory(fields, packet[0] == 'X');
    case 'z':
    case 'Z': return change_breakpoint(fields, packet[0] == 'Z');
    case 'c':
    case 's': return packet.size() == 1 ? resume(packet) : failure;
    case 'C':
    case 'S': return resume(packet);
    case 'b': return packet == "bs" || packet == "bc" ? resume(fields.rest, Direction::backwards) : "";
    case 'D': leave(State::detached); return "OK";
    case 'k': leave(State::killed); return "X09";  // GDB needs no answer, but LLDB waits for one.
    default: return answer_by_name(packet);
  }
}

GdbStub::Reply GdbStub::answer_by_name(std::string_view packet) {
  Fields fields(packet);
  // Conditions are left to GDB. A step of its own may end at a breakpoint's address, and it would not say so.
  if (fields.skip("qSupported")) {
    return fmt::format(
        "PacketSize={:x};qXfer:features:read+;QStartNoAckMode+;vContSupported+;ReverseStep+;ReverseContinue+",
        max_packet);
  }
  if (packet == "QStartNoAckMode") {
    acknowledges_ = false;
    return "OK";
  }
  if (fields.skip("qXfer:features:read:target.xml:")) {
    const std::string text = describe_for_gdb(registers_);
    const size_t offset = std::min<size_t>(fields.number(), text.size());
    const size_t size = fields.number();
    return (offset + size < text.size() ? 'm' : 'l') + text.substr(offset, size);
  }
  if (fields.skip("qRcmd,")) {
    print(monitor_.perform(from_hex(fields.rest)));
    return "OK";
  }
  // GDB asks for the threads at each stop that it shows to its user, and at no other.
  if (packet == "qfThreadInfo") {
    monitor_.note_shown_stop();
    return "m1";
  }
  if (packet == "qsThreadInfo") return "l";
  if (packet == "qC") return "QC1";
  if (fields.skip("qAttached")) return "1";  // Quitting GDB then leaves the firmware running.
  if (packet == "vCont?") return "vCont;c;C;s;S;r";
  if (fields.skip("vCont;")) return resume(fields.rest);
  if (fields.skip("vKill")) {
    leave(State::killed);
    return "OK";
  }
  return fields.skip("vRun") ? restart() : "";
}

std::string GdbStub::restart() {
  if (debugger_.session().machine().exit_code()) return failure;
  attach();
  monitor_.reset();
  return trapped;
}

std::string GdbStub::read_memory(Fields fields) {
  const u64 address = fields.number();
  const u64 end = std::min(address + std::min<u64>(fields.number(), max_packet / 2), u64{1} << 32);
  std::string bytes;
  for (u64 at = address; at < end;) {
    const std::optional<u32> word = debugger_.session().machine().peek(static_cast<u32>(at));
    if (!word) break;
    const u64 word_end = std::min(end, (at | 3) + 1);
    for (; at < word_end; ++at) bytes += static_cast<char>(*word >> (at % 4 * 8));
  }
  return bytes.empty() ? failure : to_hex(bytes);
}

std::string GdbStub::write_memory(Fields fields, bool binary) {
  const u32 address = fields.number();
  const u32 size = fields.number();
  const std::string text = binary ? unescaped(fields.rest) : from_hex(fields.rest);
  if (text.size() != size) return failure;
  if (size == 0) return "OK";
  // An edit in the past drops the history after it, so a write that would fail is refused first.
  if (!debugger_.session().machine().can_poke(address, size)) return failure;
  const std::vector<u8> bytes(text.begin(), text.end());
  bool written = false;
  debugger_.edit([&](Machine& machine) { written = machine.poke(address, bytes); });
  monitor_.note_write(address);
  return written ? "OK" : failure;
}

std::string GdbStub::write_registers(std::span<const CoreRegister> registers, std::string_view hex) {
  const std::string bytes = from_hex(hex);
  // Some registers are others under a second name, so only those that differ are written.
  std::vector<std::pair<const CoreRegister*, u64>> changes;
  size_t offset = 0;
  for (const CoreRegister& reg : registers) {
    if (offset + reg.size > bytes.size()) return failure;
    u64 value = 0;
    std::memcpy(&value, &bytes[offset], reg.size);
    offset += reg.size;
    if (value != reg.read(debugger_.session().machine())) changes.emplace_back(&reg, value);
  }
  if (offset != bytes.size()) return failure;
  if (changes.empty()) return "OK";
  debugger_.edit([&](Machine& machine) {
    for (const auto& [reg, value] : changes) reg->write(machine, value);
  });
  return "OK";
}

std::string GdbStub::change_breakpoint(Fields fields, bool insert) {
  constexpr size_t max_breakpoints = 1000;
  const u32 type = fields.number();
  const u32 address = fields.number();
  const u32 size = fields.number();
  if (type > on_access) return "";
  const auto known = breakpoints_.find({type, address, size});
  if (!insert && known != breakpoints_.end()) {
    debugger_.remove_breakpoint(known->second);
    breakpoints_.erase(known);
  } else if (insert && known == breakpoints_.end()) {
    if (breakpoints_.size() == max_breakpoints || size == 0) return failure;
    breakpoints_[{type, address, size}] = debugger_.add_breakpoint(
        type <= hardware ? Breakpoint::at(address)
                         : Breakpoint::on({address, size, type != on_store, type != on_load}));
  }
  return "OK";
}

GdbStub::Reply GdbStub::resume(std::string_view action, Direction direction) {
  const char verb = action.empty() ? '\0' : static_cast<char>(std::tolower(static_cast<u8>(action[0])));
  if (verb != 'c' && verb != 's' && verb != 'r') return failure;
  Resumption resumption{direction};
  if (verb == 'r') {
    Fields fields(action.substr(1));
    const u32 start = fields.number();
    resumption.range = {start, std::max(fields.number(), start) - start};
  }
  monitor_.note_resumption();
  const std::optional<GdbMonitor::Plan> plan = verb == 'c' ? monitor_.take_plan() : std::nullopt;
  if (plan) resumption = {direction, plan->step, plan->count};
  if (verb == 'c' && !plan) {
    debugger_.run(direction);
  } else {
    debugger_.step(resumption.step, direction);
  }
  resumption_ = resumption;
  return std::nullopt;
}

void GdbStub::poll() {
  if (!resumption_ || debugger_.moving() || steps_again(debugger_.last_stop())) return;
  const Stop stop = resumption_->postponed.value_or(debugger_.last_stop());
  if (stop.reason == Reason::exited) return announce_exit(*debugger_.session().machine().exit_code());
  send(describe(stop));
  resumption_.reset();
}

bool GdbStub::steps_again(const Stop& stop) {
  Resumption& resumption = *resumption_;
  if (resumption.postponed) return false;
  const auto hit = debugger_.breakpoints().find(stop.breakpoint);
  const bool is_access = hit != debugger_.breakpoints().end() && hit->second.kind == Breakpoint::Kind::memory;
  if (is_access && resumption.direction == Direction::backwards) {
    // GDB steps over the access itself, in the direction in which it is going.
    resumption.postponed = stop;
    debugger_.step(Step::instruction);
    return true;
  }
  const u32 address = debugger_.session().machine().reg(pc);
  const bool in_range =
      resumption.range.holds(address) && std::ranges::none_of(breakpoints_, [&](const auto& entry) {
        return std::get<1>(entry.first) == address;
      });
  if (stop.reason != Reason::arrived || (!in_range && resumption.steps_left <= 1)) return false;
  if (!in_range) --resumption.steps_left;
  // A search must first start the replay machine, which takes as long as thousands of steps.
  constexpr unsigned max_single_steps = 2000;
  if (in_range && ++resumption.steps_in_range > max_single_steps) {
    debugger_.step_out_of(resumption.range);
  } else if (resumption.step == Step::video_frame) {
    debugger_.step_video_frames(std::exchange(resumption.steps_left, 1), resumption.direction);
  } else {
    debugger_.step(resumption.step, resumption.direction);
  }
  return true;
}

std::string GdbStub::describe(const Stop& stop) {
  for (const auto& [key, id] : breakpoints_) {
    if (stop.reason != Reason::breakpoint || id != stop.breakpoint) continue;
    constexpr std::array names{"watch", "rwatch", "awatch"};
    const u32 type = std::get<0>(key);
    return type <= hardware ? trapped
                            : fmt::format("{}{}:{:x};", trapped, names[type - on_store], stop.data_address);
  }
  if (stop.reason == Reason::start_of_history) return trapped + std::string("replaylog:begin;");
  if (!stop.message.empty()) print(stop.message);
  if (stop.reason == Reason::breakpoint || resumption_->step != Step::own_instruction)
    print(monitor_.place());
  constexpr const char* interrupted = "T02";
  constexpr const char* faulted = "T0b";
  if (stop.reason == Reason::crashed) return faulted;
  return stop.reason == Reason::paused || stop.reason == Reason::gave_up ? interrupted : trapped;
}

}  // namespace beamsim
