// Whatever firmware does, the host survives it, both engines agree, and its state can be saved and loaded.

#include <fmt/core.h>

#include <algorithm>

#include "app/commands.hpp"
#include "sim/host/output_file.hpp"
#include "sim/machine/cpu/registers.hpp"
#include "tests/fuzz/scene.hpp"

namespace beamsim::fuzz {
namespace {

/// A copy of the machine without the recompiler, by way of a saved state.
std::unique_ptr<Session> copy_on_unicorn(Session& session) {
  SessionOptions options = session.options();
  options.machine.jit = false;
  options.prepare = [&](Session& copy) {
    state_format::load(state_format::sections_of(session.machine()), copy.machine());
    copy.resume_elsewhere();
  };
  return std::make_unique<Session>(options);
}

void check_same(Machine& a, Machine& b) {
  const state_format::Sections theirs = state_format::sections_of(b);
  for (const auto& [name, version, bytes] : state_format::sections_of(a)) {
    const std::string& other = state_format::find(theirs, name).bytes;
    check(bytes == other, fmt::format("both runs end with the same {}, at byte {} too", name,
                                      std::ranges::mismatch(bytes, other).in1 - bytes.begin()));
  }
}

/// Code that is random but for one thing: it goes on after a fault or an interrupt.
void replace_firmware(Random& random, Session& session, u32 start, u32 size) {
  constexpr std::array<u8, 8> skip{0x06, 0x98, 0x02, 0x30,
                                   0x06, 0x90, 0x70, 0x47};  // Adds 2 to the stacked pc.
  constexpr unsigned vectors = 48;
  std::vector<u8> code(size);
  std::ranges::generate(code, [&] { return random.word(); });
  // Most random code is 16 bits wide, and seldom a call on the host.
  for (u32 at = 0; at < size; at += 2) {
    if (random.one_in(6)) code[at + 1] = 0xE8 + random.below(0x18);
    if (random.one_in(500)) std::tie(code[at], code[at + 1]) = std::pair(0xAB, 0xBE);
  }
  std::ranges::copy(skip, code.end() - skip.size());
  Machine& machine = session.machine();
  machine.poke(start, code);
  for (unsigned number = 1; number < vectors; ++number) {
    const u32 handler =
        (start + (number == 1 || random.one_in(8) ? random.below(size) : size - skip.size())) | 1;
    machine.poke(session.image().vector_table + 4 * number, {reinterpret_cast<const u8*>(&handler), 4});
  }
}

}  // namespace

void registers(Random& random) {
  const std::unique_ptr<Session> session = enter_scene(random, random.one_in(8));
  Machine& machine = session->machine();
  inject_accesses(random, *session);
  machine.run_until(machine.now() + random.of_bits(18));

  const std::unique_ptr<Session> copy = copy_on_unicorn(*session);
  const Cycle end = machine.now() + random.below(60'000);
  machine.run_until(machine.now() + random.below(end - machine.now() + 1));
  look_at(*session);
  machine.run_until(end);
  copy->machine().run_until(end);
  check_same(machine, copy->machine());

  if (random.one_in(4)) machine.reset();
  machine.run_until(machine.now() + random.below(random.one_in(8) ? 4'000'000 : 300'000));
  look_at(*session);
  state_format::load(state_format::sections_of(machine), copy->machine());
}

void random_code(Random& random) {
  constexpr u32 size = 2048, in_sram = 0x20004000, stack = 0x20007000;
  const std::unique_ptr<Session> session = enter_scene(random, random.one_in(4));
  Machine& machine = session->machine();
  const u32 start = random.one_in(3) ? in_sram : spare_flash(session->image());
  replace_firmware(random, *session, start, size);
  const std::unique_ptr<Session> copy = copy_on_unicorn(*session);

  // The same few entries again and again, so that what follows them is recompiled.
  const u32 entries = start + random.below(size / 2);
  for (int round = 0; round < 100; ++round) {
    std::array<u32, 16> values{};
    for (u32& value : values) {
      value = random.one_in(2) ? awkward_address(random, machine) : random.of_bits(random.pick({6, 32}));
    }
    values[sp] = random.one_in(20) ? values[sp] & ~3U : stack;
    values[pc] = (entries + 200 * random.below(4)) & ~1U;
    const bool resets = machine.locked_up() || machine.sleeping() || machine.fault();
    const Cycle end = machine.now() + random.below(1000);
    for (Machine* each : {&machine, &copy->machine()}) {
      if (resets) each->reset();
      each->registers_to_change().r = values;
      each->registers_to_change().thumb = true;
      each->run_until(end);
    }
  }
  check_same(machine, copy->machine());
  look_at(*session);
  state_format::load(state_format::sections_of(machine), copy->machine());
}

void whole_run(Random& random) {
  SessionOptions session = random.pick(scenes()).options;
  if (random.one_in(3)) {
    std::string bytes = read_file(session.path.substr(0, session.path.rfind('.')) + ".bin");
    for (u32 left = 1 + random.of_bits(6); left > 0; --left)
      bytes[random.below(bytes.size())] = random.word();
    write_file(session.path = "game.bin", bytes);
  } else {
    session = enter_scene(random)->options();
    session.prepare = [&random, enter = session.prepare](Session& entered) {
      enter(entered);
      inject_accesses(random, entered, random.pick({"", "TIM1", "TIM5", "DMA2", "GPIOA", "RCC", "PORT"}));
    };
  }
  run_with_outputs(random, session);
}

void run_with_outputs(Random& random, SessionOptions session) {
  const BatchOptions batch{.frames = 3, .seconds = 0.001 * (1 + random.below(45)), .check = true};
  OutputOptions run{.report = "report"};
  for (std::string* file : {&run.screenshot, &run.wav, &run.html, &run.trace, &run.clip, &run.vcd}) {
    if (random.one_in(2)) *file = std::to_string(random.word());
  }
  if (!run.html.empty()) session.profile.emplace();
  accepts([&] { run_command({.session = session, .save_state = "state"}, batch, run); });
}

}  // namespace beamsim::fuzz
