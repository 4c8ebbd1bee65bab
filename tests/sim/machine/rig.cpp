#include "tests/sim/machine/rig.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <fstream>

#include "peripherals/core/archive.hpp"

namespace beamsim::test {

std::vector<u8> assemble(const std::string& source) {
  const std::string path = fmt::format("{}/snippet-{}", BEAMSIM_TEST_SCRATCH, getpid());
  std::ofstream(path + ".s") << ".syntax unified\n.thumb\n" << source << '\n';
  const std::string command = fmt::format(
      "arm-none-eabi-as -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 '{0}.s' -o '{0}.o' && arm-none-eabi-objcopy -O "
      "binary '{0}.o'",
      path);
  const bool assembled = std::system(command.c_str()) == 0;
  std::ifstream file(path + ".o", std::ios::binary);
  std::vector<u8> code(std::istreambuf_iterator<char>(file), {});
  for (const char* extension : {".s", ".o"}) std::remove((path + extension).c_str());
  if (!assembled) throw std::runtime_error("cannot assemble: " + source);
  return code;
}

BusReply TallyChip::write(u32 address, unsigned size, u32 value) {
  if (bit(address, 15)) return {.error = true};
  if (on_access) on_access();
  tally_ = (tally_ + address + size) * 0x9E3779B1 + value + static_cast<u32>(context_.now());
  return {tally_ & low_bits(size * 8), static_cast<u16>(bits(address, 11, 8))};
}

void TallyChip::store_to_io_port(std::span<const PostedStore> stores) {
  for (const PostedStore& store : stores) {
    context_.scheduler.advance_to(store.time);
    write(store.offset, store.size, store.value & low_bits(8 * store.size));
  }
}

void TallyChip::serialize(Archive& archive) { archive(tally_); }

void Rig::put(u32 address, std::span<const u8> bytes) {
  std::memcpy(bus.memory().bytes_from(address).data(), bytes.data(), bytes.size());
}

void Rig::put_word(u32 address, u32 word) { put(address, std::bit_cast<std::array<u8, 4>>(word)); }

void Rig::repeat(Cycle period, std::function<void()> action) {
  const auto event = std::make_shared<Scheduler::EventId>();
  *event = context.scheduler.add("periodic", [this, period, event, action = std::move(action)] {
    action();
    context.scheduler.schedule(*event, context.now() + period);
  });
  context.scheduler.schedule(*event, context.now() + period);
}

void Rig::start(u32 entry, u32 stack) {
  put_word(outline.memory.flash.base, stack);
  put_word(outline.memory.flash.base + 4, entry | 1);
  for (u32 number = 2; number < 32; ++number)
    put_word(outline.memory.flash.base + number * 4, in_flash(handler) | 1);
  core.exceptions().reset(outline.memory.flash.base);
  set_core_register(0xE000ED08, outline.memory.flash.base);  // VTOR
  set_core_register(0xE000ED88, 0xF << 20);                  // CPACR
  set_core_register(0xE000EDFC, 1 << 24);                    // DEMCR
  set_core_register(0xE0001000, 1);                          // DWT_CTRL
}

}  // namespace beamsim::test
