#pragma once

#include <gmock/gmock.h>

#include <cstring>
#include <map>

#include "peripherals/core/chip.hpp"
#include "peripherals/core/system_memory.hpp"

/// What any chip needs around it for a test to take the CPU's place.
namespace beamsim::test {

constexpr u32 flash_base = 0x08000000, sram = 0x20000000;

class Memory final : public SystemMemory {
 public:
  Memory(const Context& context, size_t flash_size) : rom(flash_size, 0xFF), context_(context) {}

  std::span<const u8> dma_view(u32 address) const override {
    if (address - sram < ram.size()) return std::span(ram).subspan(address - sram);
    if (address - flash_base < rom.size()) return std::span(rom).subspan(address - flash_base);
    return {};
  }
  bool dma_write(u32 address, std::span<const u8> bytes) override {
    if (address - sram > ram.size() - bytes.size()) return false;
    for (unsigned id = 0; id < max_streams; ++id) {
      const auto [first, size] = watches_[id];
      if (address < first + size && address + bytes.size() > first) before_watched_store(id, address);
    }
    std::memcpy(&ram[address - sram], bytes.data(), bytes.size());
    return true;
  }
  void reserve(unsigned id, u32 address, std::span<const Slots> slots) override {
    reserved_address = address;
    if (on_reserve) on_reserve(id, slots);
    if (!keeps_bookings) return;
    auto& mine = reserved[id];
    mine.erase(mine.upper_bound(context_.now()), mine.end());
    for (const auto& [first, length, period, count] : slots) {
      for (u32 i = 0; i < count; ++i) mine[first + Cycle{i} * period] = length;
    }
  }
  void withdraw(unsigned id, u32 address) override {
    ++withdrawals;
    reserve(id, address, {});
  }
  void watch(unsigned id, u32 address, u32 size) override { watches_.at(id) = {address, size}; }
  void watch_locks(unsigned id, u32 /*address*/, Cycle until) override { lock_watches_.at(id) = until; }
  /// An LDM or STM begins now.
  void lock(unsigned cycles) {
    for (unsigned id = 0; id < max_streams; ++id) {
      if (context_.now() < lock_watches_[id]) on_lock(id, cycles);
    }
  }
  void map_at_zero(BootMemory memory) override { at_zero = memory; }
  void configure_flash(FlashSettings wanted) override { settings = wanted; }
  void clear_flash_caches(bool instruction, bool /*data*/) override {
    instruction_clears += instruction ? 1 : 0;
  }
  std::span<const u8> flash() const override { return rom; }
  void change_flash(u32 offset, std::span<const u8> bytes) override {
    std::ranges::copy(bytes, &rom.at(offset));
  }
  void hold_flash_until(Cycle time) override { held_until = time; }

  template <class A>
  void serialize(A& archive) {
    archive(ram, lock_watches_);
    for (auto& [first, size] : watches_) archive(first, size);
  }

  std::vector<u8> ram = std::vector<u8>(0x4000);
  std::vector<u8> rom;
  std::function<void(unsigned id, std::span<const Slots> slots)> on_reserve;
  int withdrawals = 0;
  u32 reserved_address = 0;  ///< By the latest call.
  bool keeps_bookings = true;
  std::array<std::map<Cycle, u32>, max_streams> reserved;
  BootMemory at_zero = BootMemory::external;
  FlashSettings settings;
  int instruction_clears = 0;
  Cycle held_until = 0;

 private:
  const Context& context_;
  std::array<std::pair<u32, u32>, max_streams> watches_{};
  std::array<Cycle, max_streams> lock_watches_{};
};

using Timed = std::vector<std::pair<Cycle, u32>>;

struct Probe final : PortListener {
  Probe(Port& port, u16 wanted) : pins(wanted) { port.listen(pins, *this); }
  void port_written(Cycle first, u32 period, std::span<const u16> levels) override {
    if (!heard.empty() && first < heard.back().first) ADD_FAILURE() << "time went back to " << first;
    for (size_t i = 0; i < levels.size(); ++i) heard.emplace_back(first + i * period, levels[i] & pins);
    ++runs;
  }
  bool takes_pixels() const override { return is_monitor; }

  u16 pins;
  bool is_monitor = false;
  Timed heard;
  int runs = 0;
};

class Surroundings : public InterruptLines, public AnalogListener {
 public:
  Surroundings(size_t flash_size, float dac_full_scale)
      : memory(context, flash_size), full_scale_(dac_full_scale) {}
  void attach(Chip& chip, bool has_dac = true) {
    chip_ = &chip;
    chip.reset();
    if (has_dac) chip.listen_to_dac(*this);
  }

  void set_line(unsigned irq, bool level) override {
    lines[irq] = level;
    if (level) rises.emplace_back(now(), irq);
  }
  void level_changed(unsigned output, Cycle time, float level) override {
    analog.at(output).emplace_back(time, std::lround(level * full_scale_));
  }

  Cycle now() const { return context.now(); }
  /// Counts the times that a CPU would be stopped on the way.
  void run(Cycle cycles) {
    const Cycle end = now() + cycles;
    for (context.scheduler.open_horizon(never); context.scheduler.horizon() <= end; ++stops) {
      context.scheduler.advance_to(context.scheduler.horizon());
      context.scheduler.open_horizon(never);
    }
    context.scheduler.advance_to(end);
  }
  u32 read(u32 address, unsigned size = 4) { return chip_->read(address, size).value; }
  void write(u32 address, u32 value, unsigned size = 4) { chip_->write(address, size, value); }
  std::vector<std::string> findings() const {
    std::vector<std::string> texts;
    for (const Finding& finding : context.findings.all()) {
      const bool hazard = finding.severity == Finding::Severity::hazard;
      texts.push_back((hazard ? "hazard " : "note ") + finding.kind + ": " + finding.message);
    }
    return texts;
  }
  std::string messages() const {
    std::string all;
    for (const std::string& text : findings()) all += text + "\n";
    return all;
  }

  Context context;
  Memory memory;
  std::array<bool, 96> lines{};
  Timed rises;
  std::array<Timed, 2> analog;
  int stops = 0;

 private:
  Chip* chip_ = nullptr;
  float full_scale_;
};

}  // namespace beamsim::test
