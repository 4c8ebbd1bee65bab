#include "sim/machine/machine.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "peripherals/core/archive.hpp"
#include "sim/machine/boards/console.hpp"
#include "sim/machine/cpu/core.hpp"
#include "sim/machine/rtt_probe.hpp"

namespace beamsim {

/// One allocation, so that host code reaches all that it needs from one base register.
struct Machine::Parts {
  Parts(const SharedBoard& wiring, const MachineOptions& options)
      : core_peripherals(context, wiring->outline()),
        bus(context, core_peripherals, wiring->outline()),
        core(context, bus, core_peripherals, options.jit),
        board(wiring),
        console(*board, context, bus.bridged_writes(), bus,
                [this] { core_peripherals.scb().request_reset(); }),
        rtt(context, bus, [this](std::string_view text) { show(text); }) {
    core_peripherals.itm().on_text = [this](std::string_view text) { show(text); };
  }

  void show(std::string_view text) { core.probes().notify(&CpuObserver::semihosting_output, text); }

  void reset() {
    bus.bridged_writes().reset();
    core_peripherals.reset();
    console.chip().reset();
    core.exceptions().reset(vector_table);
  }

  Context context;
  cortex_m::CorePeripherals core_peripherals;
  Bus bus;
  Core core;
  SharedBoard board;
  Console console;
  RttProbe rtt;
  u32 vector_table = 0;
};

Machine::Machine(const Firmware& firmware, const MachineOptions& options)
    : parts_(std::make_unique<Parts>(firmware.board, options)) {
  parts_->bus.connect(parts_->console.chip());
  parts_->console.chip().request_reset = [this] { parts_->core_peripherals.scb().request_reset(); };
  parts_->bus.memory().fill_with_junk();
  parts_->bus.memory().relocate(options.relocations);
  parts_->context.findings.locate = [this](FindingPlace& place) {
    const u32 store = parts_->bus.bridged_writes().arriving_from();
    place.pc = store != 0 ? store : parts_->core.executing();
    place.time = parts_->context.now();
  };
  parts_->context.findings.is_replaying = [this] { return parts_->context.replaying; };
  for (const auto* segments : {&firmware.library, &firmware.segments}) {
    for (const auto& [address, bytes] : *segments) {
      // A linker fills a section of variables with zeros, but a console that is flashed never gets them.
      const MemoryMap& map = firmware.memory_map();
      if (map.is_ram(address) && !map.is_ram(firmware.vector_table) &&
          std::ranges::none_of(bytes, std::identity{}))
        continue;
      const std::span<u8> room = parts_->bus.memory().bytes_from(address);
      std::copy_n(bytes.begin(), std::min(bytes.size(), room.size()), room.begin());
    }
  }
  for (const auto& [address, bytes] : firmware.otp) parts_->console.chip().program_otp(address, bytes);
  parts_->vector_table = firmware.vector_table;
  parts_->reset();
}

Machine::~Machine() = default;

void Machine::run_until(Cycle time) {
  while (true) {
    const bool stopped = parts_->core.run_until(time);
    if (parts_->core_peripherals.scb().reset_requested()) parts_->reset();
    if (exit_code()) parts_->rtt.poll();  // For the last text.
    if (stopped) return;
  }
}

void Machine::reset() { parts_->reset(); }
void Machine::request_stop() { parts_->core.stop(); }
void Machine::step(Cycle limit) {
  parts_->core.step(limit);
  if (parts_->core_peripherals.scb().reset_requested()) parts_->reset();
}

void Machine::relocate(std::vector<Relocation> relocations) { parts_->bus.relocate(std::move(relocations)); }

void Machine::observe(CpuObserver& observer) { parts_->core.probes().observers.add(observer); }
void Machine::set_replaying(bool replaying) {
  parts_->context.replaying = parts_->core.probes().replaying = replaying;
}
void Machine::announce_time_jump() { parts_->core.probes().notify(&CpuObserver::time_jumped); }
void Machine::trace_instructions(bool wanted) { parts_->core.trace_instructions(wanted); }
void Machine::trace_singly(bool wanted) { parts_->core.probes().traces_singly = wanted; }
void Machine::add_breakpoint(u32 address) { parts_->core.add_breakpoint(address); }
void Machine::remove_breakpoint(u32 address) { parts_->core.remove_breakpoint(address); }
void Machine::add_watchpoint(const Watchpoint& watchpoint) { parts_->core.add_watchpoint(watchpoint); }
void Machine::remove_watchpoint(const Watchpoint& watchpoint) { parts_->core.remove_watchpoint(watchpoint); }
void Machine::watch_stack_frames(StackLimit limit) { parts_->core.watch_stack_frames(limit); }

Context& Machine::context() { return parts_->context; }
Console& Machine::console() { return parts_->console; }
const MemoryMap& Machine::memory_map() const { return parts_->bus.memory().map(); }
bool Machine::has_flash_at_zero() const {
  return parts_->bus.memory().window_at_zero().region == Region::flash;
}
Cycle Machine::now() const { return parts_->core.state().now; }
u64 Machine::instructions() const { return parts_->core.state().instructions; }

u32 Machine::reg(unsigned index) const { return parts_->core.state().regs.r.at(index); }
const Registers& Machine::registers() const { return parts_->core.state().regs; }
Registers& Machine::registers_to_change() { return parts_->core.registers(); }
unsigned Machine::active_exception() const { return parts_->core_peripherals.nvic().current(); }
bool Machine::sleeping() const {
  return parts_->core.exceptions().activity() != Exceptions::Activity::running && !locked_up();
}

u32 Machine::handler_of(unsigned exception) const {
  constexpr u32 vtor = 0xE000ED08;
  return peek(peek(vtor).value_or(0) + 4 * exception).value_or(0) & ~1U;
}

Cycle Machine::waking_since() const {
  const cortex_m::Nvic& nvic = parts_->core_peripherals.nvic();
  const unsigned pending = nvic.most_urgent();
  const auto urgency = [&](unsigned number) {
    return number == 0 ? cortex_m::Nvic::thread_priority : nvic.group_of(nvic.priority(number));
  };
  return urgency(pending) < urgency(nvic.current()) ? nvic.raised_at(pending) : never;
}

bool Machine::is_software_interrupt(unsigned exception) const {
  return parts_->core_peripherals.nvic().is_raised_by_software(exception);
}

std::optional<u32> Machine::peek(u32 address) const { return parts_->bus.peek(address); }
std::span<const u8> Machine::bytes_from(u32 address) const {
  parts_->bus.catch_up_dma();
  return parts_->bus.memory().bytes_from(address);
}

std::vector<PlacedDevice> Machine::devices() const {
  std::vector<PlacedDevice> all = parts_->console.chip().devices();
  for (const auto& [base, device] : parts_->core_peripherals.map()) all.push_back({base, device});
  return all;
}

u32 Machine::peek_part(u32 address, unsigned size) const { return parts_->bus.peek_part(address, size); }

bool Machine::can_poke(u32 address, u32 size) const {
  if (const auto memory = memory_map().holding(address)) return memory->holds(address, size);
  return std::has_single_bit(size) && size <= sizeof(u32) && address % size == 0 &&
         device_at(devices(), address) != nullptr;
}

bool Machine::poke(u32 address, std::span<const u8> bytes) {
  if (parts_->bus.poke(address, bytes)) return true;
  if (!can_poke(address, bytes.size())) return false;
  u32 value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  parts_->bus.deliver_posted();
  parts_->context.scheduler.advance_to(now());
  const BusReply reply = address >= Memory::private_bus.base
                             ? parts_->core_peripherals.write(address, bytes.size(), value, true)
                             : parts_->console.chip().write(address, bytes.size(), value);
  return !reply.error;
}

bool Machine::has_debugger() const { return parts_->core.exceptions().has_debugger(); }
void Machine::set_debugger(bool attached) {
  parts_->core_peripherals.scb().set(cortex_m::Scb::DHCSR["C_DEBUGEN"], attached ? 1 : 0);
}
void Machine::set_vector_table(u32 address) { parts_->vector_table = address; }

bool Machine::has_programmed_flash() const { return parts_->bus.accelerator().has_been_held(); }
const std::optional<Fault>& Machine::fault() const { return parts_->core.exceptions().fault(); }
bool Machine::locked_up() const {
  return parts_->core.exceptions().activity() == Exceptions::Activity::locked_up;
}
std::optional<int> Machine::exit_code() const { return parts_->core.exit_code(); }

void Machine::serialize(Archive& archive) {
  parts_->bus.catch_up_dma();
  archive.section("time", parts_->context);
  archive.section("core_peripherals", parts_->core_peripherals);
  archive.section("memory", parts_->bus);
  archive.section("cpu", parts_->core, parts_->vector_table);
  archive(parts_->console);
  archive.section("rtt", parts_->rtt);
}

}  // namespace beamsim
