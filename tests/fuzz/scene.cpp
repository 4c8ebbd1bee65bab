#include "tests/fuzz/scene.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "sim/analysis/faults/backtrace.hpp"
#include "sim/machine/cpu/registers.hpp"

namespace beamsim::fuzz {
namespace {

/// Changes as a block of the card or a USB request sets out.
u64 transfers(Session& session) {
  constexpr u32 write_block = 24;
  u64 count = 0;
  if (const sd::Card* card = session.machine().console().card()) {
    const sd::Card::Activity& activity = card->activity();
    count =
        activity.blocks_read + activity.blocks_written + (activity.last_command == write_block ? 1000 : 0);
  }
  for (unsigned socket = 0; socket < Controls::socket_count; ++socket) {
    if (const HidDevice* device = session.controls().device(socket)) count += device->activity().requests;
  }
  return count;
}

/// The moments are power-on, the end, and a sample of those in mid-transfer.
Scene play(const char* name, SessionOptions options, double seconds) {
  constexpr size_t fixed = 2, sampled = 6;
  options.path = firmware(name);
  options.console = nullptr;
  Session session(options);
  options.load.board = session.image().board;
  const auto moment = [&] { return state_format::sections_of(session.machine()); };
  Scene scene{options, {fixed, moment()}};
  Random random(0);
  for (u64 seen = 0, last = 0; session.seconds() < seconds && !session.ended();) {
    session.run_until(session.seconds() + 20e-6);
    if (std::exchange(last, transfers(session)) == transfers(session)) continue;
    if (++seen <= sampled) {
      scene.moments.push_back(moment());
    } else if (random.below(seen) < sampled) {
      scene.moments[fixed + random.below(sampled)] = moment();
    }
  }
  scene.moments[1] = session.ended() ? scene.moments.back() : moment();
  return scene;
}

/// Writes ARMv6-M code, in pieces of whole words so that constants are aligned.
class Assembler {
 public:
  static constexpr u16 nop = 0xBF00;

  void put(u16 first, u16 second = nop) { code_.insert(code_.end(), {first, second}); }
  void set(unsigned reg, u32 value) {
    put(0x4800 | reg << 8, 0xE001);  // ldr reg, [pc]; b over the constant
    put(value, value >> 16);
  }
  void delay(u32 turns) {
    set(2, turns + 1);
    put(0x3A01, 0xD1FD);  // subs r2, #1; bne to it
  }
  template <class Body>
  void repeat(u32 turns, Body body) {
    set(3, turns + 1);
    const size_t start = code_.size();
    body();
    put(0x3B01, 0xD000);                                        // subs r3, #1; beq over the next
    put(0xE000 | ((start - code_.size() - 2) & low_bits(11)));  // b start
  }
  /// The body may use r0 to r3, and the code at `address` goes on as if nothing had happened.
  template <class Body>
  void interrupt(u32 address, Body body) {
    put(0xB081, 0xB41F);  // sub sp, #4; push {r0-r4}
    put(0xF3EF, 0x8400);  // mrs r4, apsr
    set(0, address | 1);
    put(0x9005);  // str r0, [sp, #20]
    body();
    put(0xF384, 0x8800);  // msr apsr_nzcvq, r4
    put(0xBD1F);          // pop {r0-r4, pc}
  }

  std::span<const u8> bytes() const { return {reinterpret_cast<const u8*>(code_.data()), 2 * code_.size()}; }

 private:
  std::vector<u16> code_;
};

class AccessWriter : public Assembler {
 public:
  AccessWriter(Random& random, Machine& machine) : random_(random), machine_(machine) {}

  /// A device without a clock ignores everything.
  void start_all_clocks() {
    for (const auto& [base, device] : machine_.devices()) {
      for (const Register& reg : device->registers()) {
        const bool gates =
            reg.name.ends_with("ENR") || (device->name() == "PM" && reg.name.ends_with("MASK"));
        if (gates) access(base + reg.offset, UINT32_MAX, stores[reg.size / 2]);
      }
    }
  }

  void access_register(const PlacedDevice& placed) {
    const Register& reg = random_.pick(placed.device->registers());
    const unsigned copy = copy_ % reg.count;
    const u32 address = placed.base + reg.at(copy);
    const u16 store = stores[reg.size / 2], load = store + store_to_load;
    if (random_.one_in(8)) copy_ = random_.word();
    std::vector<Field> fields;
    reg.for_each_field([&](const Field& field) { fields.push_back(field); });
    const Field field = fields.empty() ? Field{} : random_.pick(fields);
    const u32 value = value_for(reg, field);

    switch (random_.below(8)) {
      case 0: return access(address, random_.word(), store);
      case 1: return access(address, value, store);
      case 2: return access(address, 0, load);
      case 3: {
        const u32 size = 1 << random_.below(3), byte = random_.below(4) / size * size;
        return access(placed.base + reg.word(copy) + byte, value << reg.shift(copy) >> 8 * byte,
                      stores[size / 2] + (random_.one_in(3) ? store_to_load : 0));
      }
      default:
        set(0, address);
        set(1, field.mask());
        put(load + 1, 0x438A);  // ldr r2, [r0]; bics r2, r1
        set(1, value);
        put(0x430A, store + 1);  // orrs r2, r1; str r2, [r0]
    }
  }

  /// Sets a whole timer, stream or channel going. Control registers tend to be first, so they come last.
  void configure(const PlacedDevice& placed) {
    constexpr std::array<u32, 2> flash_keys{0x45670123, 0xCDEF89AB};
    for (const Register& reg : placed.device->registers() | std::views::reverse) {
      const u32 address = placed.base + reg.at(copy_ % reg.count);
      if (reg.name == "KEYR") {
        for (const u32 key : flash_keys) access(address, key, store_word);
        continue;
      }
      u32 value = reg.reset;
      reg.for_each_field([&](const Field& field) {
        if (field.name == "SWRST" || (field.width < 8 && !random_.one_in(3))) return;
        value = merge_bits(value, value_for(reg, field), field.mask());
      });
      reg.for_each_field([&](const Field& field) {
        if (field.name == "EN" || field.name == "CEN" || field.name == "ENABLE") value |= field.mask();
      });
      if (!random_.one_in(8)) access(address, value, stores[reg.size / 2]);
    }
  }

  /// Flash, aliases of registers, and where nothing is.
  void access_anywhere() {
    access(awkward_address(random_, machine_) & ~3U, random_.word(),
           store_word + random_.below(2) * store_to_load);
  }

 private:
  static constexpr std::array<u16, 3> stores{0x7001, 0x8001, 0x6001};  // strb, strh and str r1, [r0]
  static constexpr u16 store_word = stores.back(), store_to_load = 0x0800;

  u32 value_for(const Register& reg, const Field& field) {
    constexpr u32 nvm_key = 0xA5;
    if (field.name == "CMDEX") return nvm_key << field.low;
    if (field.width >= 28 && !random_.one_in(3)) return awkward_address(random_, machine_);
    return static_cast<u32>(random_.awkward(field.of(reg.reset), field.width)) << field.low;
  }

  void access(u32 address, u32 value, u16 instruction) {
    set(0, address);
    set(1, value);
    put(instruction);
  }

  Random& random_;
  Machine& machine_;
  u32 copy_ = random_.word();  // A stream or channel needs several accesses before it does anything.
};

}  // namespace

const std::vector<Scene>& scenes() {
  static const std::vector<Scene> all = [] {
    const std::string card = std::filesystem::absolute("card");
    make_card(card);
    return std::vector{
        play("sd_card.elf", {.card = card}, 0.1),
        play("usb_input.elf", {.usb = {UsbKind::keyboard, UsbKind::mouse}}, 0.3),
        play("tone_dma.elf", {}, 0.0513),
        play("rev1.elf", {}, 0.0413),
        play("micro.elf", {}, 0.26),
        play("usvc_tone.elf", {}, 0.0613),
        play("usvc_loader_files.elf", {.card = card}, 0.5),
        play("usvc_loader_input.elf", {}, 0.6),
    };
  }();
  return all;
}

std::unique_ptr<Session> enter_scene(Random& random, bool profiled) {
  const Scene& scene = random.pick(scenes());
  SessionOptions options = scene.options;
  if (profiled) options.profile.emplace();
  options.prepare = [&moment = random.pick(scene.moments)](Session& session) {
    state_format::load(moment, session.machine());
    session.resume_elsewhere();
  };
  auto session = std::make_unique<Session>(options);
  session->speaker().listen();
  session->machine().run_until(session->machine().now() + random.of_bits(18));
  return session;
}

u32 spare_flash(const Image& image) {
  const Image::Segment& last = *std::ranges::max_element(image.segments, {}, &Image::Segment::address);
  return (last.address + last.bytes.size() + 0x100) & ~0xFFU;
}

u32 awkward_address(Random& random, Machine& machine) {
  constexpr u32 sram = 0x20000000, bit_band = 0x42000000, io_port = 0x60000000;
  const u32 near = random.one_in(2) ? 0 : random.of_bits(10);
  if (random.one_in(2)) return sram + random.below(9) * 0x4000 - near;
  if (random.one_in(2)) {
    return random.pick<u32>({0, 0x40000, 0x08000000, 0x08040000, 0x08100000, 0x10000000, 0x10010000,
                             0x1FFF0000, 0x22000000, 0x00804000, io_port, io_port + 0x10, 0xE000E000}) +
           (random.one_in(2) ? near : -near);
  }
  const PlacedDevice placed = random.pick(machine.devices());
  const u32 address = placed.base + random.pick(placed.device->registers()).offset;
  return random.one_in(8) ? bit_band + address % 0x100000 * 32 + 4 * random.below(32) : address;
}

void inject_accesses(Random& random, Session& session, std::string_view first_device) {
  Machine& machine = session.machine();
  const std::vector<PlacedDevice> all = machine.devices();
  // By kind, or timers and ports would crowd out the rest.
  const auto any_device = [&] {
    while (true) {
      const PlacedDevice& one = random.pick(all);
      const auto alike = [&](const PlacedDevice& other) {
        return other.device->name().starts_with(one.device->name().substr(0, 3));
      };
      if (random.below(std::ranges::count_if(all, alike)) < 3) return one;
    }
  };
  std::vector<PlacedDevice> chosen(1 + random.below(3));
  std::ranges::generate(chosen, any_device);
  for (const PlacedDevice& placed : all) {
    if (placed.device->name() == first_device) chosen.front() = placed;
  }

  AccessWriter code(random, machine);
  const auto some_accesses = [&] {
    for (u32 left = 1 + random.of_bits(5); left > 0; --left) {
      random.one_in(300) ? code.access_anywhere() : code.access_register(random.pick(chosen));
      if (random.one_in(6)) code.delay(random.of_bits(9));
    }
  };
  code.interrupt(machine.reg(pc), [&] {
    if (!random.one_in(4)) code.start_all_clocks();
    for (u32 left = 1 + random.of_bits(5); left > 0; --left) {
      if (random.one_in(3)) code.configure(random.pick(chosen));
      random.one_in(4) ? code.repeat(random.of_bits(8), some_accesses) : some_accesses();
    }
  });
  const u32 address = spare_flash(session.image());
  if (!machine.peek(address)) return;  // A damaged state has taken flash out of the memory map.
  check(machine.poke(address, code.bytes()), "the code fits in flash");
  machine.registers_to_change().r[pc] = address;
}

void look_at(Session& session) {
  Machine& machine = session.machine();
  for (const auto& [base, device] : machine.devices()) {
    for (const Register& reg : device->registers()) {
      for (unsigned copy = 0; copy < reg.count; ++copy) machine.peek(base + reg.at(copy));
    }
  }
  session.monitor().picture();
  session.monitor().no_signal();
  session.speaker().take();
  session.watch().poll();
  session.watch().whereabouts();
  backtrace(machine, session.image().symbols);
}

}  // namespace beamsim::fuzz
