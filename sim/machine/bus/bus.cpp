#include "sim/machine/bus/bus.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "peripherals/core/archive.hpp"

namespace beamsim {
namespace {

constexpr Transfer bus_error{.stall = Transfer::failed};

/// The bit that a word of a bit-band alias stands for, reached by an access of the same size.
struct BandedBit {
  BandedBit(u32 alias, unsigned size)
      : address(((alias & 0xF0000000) | bits(alias, 24, 5)) & ~(size - 1)), index(alias / 4 % (size * 8)) {}

  u32 address;
  unsigned index;
};

}  // namespace

Bus::Bus(Context& context, cortex_m::CorePeripherals& core_peripherals, const ChipOutline& outline)
    : context_(context),
      core_peripherals_(core_peripherals),
      processor_(outline.processor),
      bridged_writes_(context, core_peripherals.nvic()),
      accelerator_(outline.flash_cache),
      memory_(outline) {
  // A chip with DMA replaces these callbacks. Other chips need them too, as a damaged state may claim a
  // watch.
  before_watched_store = [](unsigned /*stream*/, u32 /*address*/) {};
  on_lock = [](unsigned /*stream*/, unsigned /*cycles*/) {};
}

void Bus::connect(Chip& chip) {
  chip_ = &chip;
  bridged_ = chip.bridged_registers();
  bridged_writes_.connect(chip);
}

void Bus::begin_lag() {
  const bool had_happened = dma_lag_.has_happened();
  std::exchange(ready_to_lag, nullptr)->lag(dma_lag_);
  if (dma_lag_.has_happened() != had_happened) code_->timing_changed();
}

Cycle Bus::memory_stall(const Memory::Window& window, u32 address, u32 length, unsigned beats, Cycle time) {
  if (window.region == Region::flash) return accelerator_.read(address - window.base, length, beats, time);
  return is_sram(window.region) ? contention(window.region).wait(time) : 0;
}

[[gnu::noinline]] Transfer Bus::read_without_route(u32 address, unsigned size, Cycle time) {
  const Cycle start = context_.now();
  if (bridged_.holds(address)) return read_over_bridge(address, size, time, chip_->cross_bridge(address));
  const BusReply reply = chip_->read(address, size);
  return {reply.value, reply.error ? Transfer::failed : static_cast<u32>(start - time + reply.wait)};
}

[[gnu::noinline]] Transfer Bus::read_over_bridge(u32 address, unsigned size, Cycle time, unsigned wait) {
  write_done_ = context_.now() + wait;
  const auto stall = static_cast<u32>(begin_register_access(time) - time);
  if (const RegisterRoute* route = chip_->routes.find(address)) return {route->read(size), stall};
  const BusReply reply = chip_->read(address, size);
  return {reply.value, reply.error ? Transfer::failed : stall};
}

[[gnu::noinline]] Transfer Bus::write_without_route(u32 address, unsigned size, u32 value, Cycle time) {
  const Cycle start = context_.now();
  const auto stall = static_cast<u32>(start - time);
  if (const unsigned wait = bridged_.holds(address) ? chip_->cross_bridge(address) : 0; wait != 0) {
    bridged_writes_.post(address, size, value, start + wait, chip_->is_quiet_write(address, value));
    buffer_write(start, wait);
    return {0, stall};
  }
  const BusReply reply = address >= Memory::private_bus.base
                             ? core_peripherals_.write(address, size, value, privileged_)
                             : chip_->write(address, size, value);
  if (reply.error) return bus_error;
  // The Cortex-M0+ has no write buffer.
  if (processor_ == Processor::cortex_m0_plus) return {0, stall + reply.wait};
  if (reply.wait != 0) buffer_write(start, reply.wait);
  return {0, stall};
}

[[gnu::noinline]] void Bus::write_over_bridge(const RegisterRoute& route, u32 address, unsigned size,
                                              u32 value) {
  const Cycle start = context_.now();
  const unsigned wait = route.port->hold(start, route.divider);
  bridged_writes_.post(address, size, value, start + wait, route.device->is_quiet_write(route.offset, value));
  buffer_write(start, wait);
}

/// The write buffer takes the write and the CPU goes on, but its next access on the system bus waits.
void Bus::buffer_write(Cycle start, unsigned wait) {
  write_done_ = start + 1 + wait;
  expect_sram_wait(wait);
  for (Contention& table : contention_) table.reserve_write(start + 1, wait);
}

[[gnu::noinline]] Transfer Bus::read_elsewhere(u32 address, unsigned size, Cycle time) {
  if (const std::span<u8> bytes = memory_.bytes_from(address); bytes.size() >= size) {
    Transfer transfer;
    std::memcpy(&transfer.value, bytes.data(), size);
    return transfer;
  }
  if (is_bit_band(address)) {
    const BandedBit target(address, size);
    Transfer transfer = read(target.address, size, time);
    transfer.value = bits(transfer.value, target.index, target.index);
    return transfer;
  }
  if (memory_.region(address, size) == Region::io_port) {
    context_.scheduler.advance_to(time);
    return {chip_->read(address, size).value};
  }
  if (!memory_.map().factory_area.holds(address))
    return chip_->reaches_unmodelled(address) ? Transfer{} : bus_error;
  const std::optional<u32> word = chip_->factory_word(address & ~3U);
  if (!word) context_.findings.note("unmodelled", "the boot ROM is not modelled: it reads as 0");
  return {(word.value_or(0) >> (address % 4 * 8)) & low_bits(size * 8)};
}

/// A write to a bit-band alias is a read, a change of one bit, and a write.
Transfer Bus::write_bit(u32 alias, unsigned size, u32 value, Cycle time) {
  const BandedBit target(alias, size);
  const auto changed = [&](u32 old) { return merge_bits(old, value << target.index, 1U << target.index); };
  // Firmware draws lines in this way, so SRAM is spared the search for what answers.
  if (u8* bytes = memory_.bytes_from(target.address).data()) {
    u32 item = 0;
    copy_item(&item, bytes, size);
    item = changed(item);
    before_store(bytes, size, time + 1);
    copy_item(bytes, &item, size);
    return {0, 1};
  }
  const Transfer old = read(target.address, size, time);
  if (old.error()) return old;
  const u32 reading = old.stall + 1;
  Transfer written = write(target.address, size, changed(old.value), time + reading);
  written.stall += reading;
  return written;
}

[[gnu::noinline]] Transfer Bus::write_elsewhere(u32 address, unsigned size, u32 value, Cycle time) {
  if (is_bit_band(address)) return write_bit(address, size, value, time);
  if (const std::span<u8> bytes = memory_.bytes_from(address); bytes.size() >= size) {
    const Region region = memory_.window(address)->region;
    if (region == Region::flash) {
      context_.scheduler.advance_to(time);
      chip_->store_to_flash(memory_.flash_offset(bytes.data()), size, value);
      return {};
    }
    if (is_sram(region)) before_store(bytes.data(), size, time);
    std::memcpy(bytes.data(), &value, size);
    return {};
  }
  if (memory_.region(address, size) == Region::io_port) {
    const PostedStore store{time, value, static_cast<u16>(address - Memory::io_port.base),
                            static_cast<u16>(size)};
    chip_->store_to_io_port({&store, 1});
    return {};
  }
  return memory_.map().factory_area.holds(address) || chip_->reaches_unmodelled(address) ? Transfer{}
                                                                                         : bus_error;
}

std::optional<u32> Bus::peek(u32 address) const {
  address &= ~3U;
  if (const std::span<u8> bytes = memory_.bytes_from(address); !bytes.empty()) {
    if (lagging != nullptr && dma_lag_.uses_word(bytes.data())) catch_up_dma();
    u32 value = 0;
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }
  if (is_bit_band(address)) {
    const BandedBit target(address, 4);
    const std::optional<u32> word = peek(target.address);
    return word ? bits(*word, target.index, target.index) : word;
  }
  if (memory_.map().factory_area.holds(address)) return chip_->factory_word(address);
  if (Memory::private_bus.holds(address)) return core_peripherals_.peek(address);
  return has_registers(memory_.region(address, 4)) ? chip_->peek(address) : std::nullopt;
}

bool Bus::poke(u32 address, std::span<const u8> bytes) {
  catch_up_dma();
  const std::span<u8> room = memory_.bytes_from(address);
  if (room.empty() || room.size() < bytes.size()) return false;
  const Region region = memory_.window(address)->region;
  if (region == Region::flash) change_flash(memory_.flash_offset(room.data()), bytes);
  if (region == Region::ccm) std::ranges::copy(bytes, room.begin());
  return !is_sram(region) || dma_write(address, bytes);
}

bool Bus::is_marked(const u8* bytes, u32 size, u8 kinds) const {
  u8 found = 0;
  for (const u8 mark : std::span(marks_of(bytes), size)) found |= mark;
  return (found & kinds) != 0;
}

[[gnu::noinline]] void Bus::before_marked_store(const u8* bytes, u32 size, Cycle time) {
  context_.scheduler.advance_to(time);
  announce_marked_store(bytes, size);
}

void Bus::announce_marked_store(const u8* bytes, u32 size) {
  const u32 offset = memory_.sram_offset(bytes);
  for (unsigned stream = 0; watching_ >> stream != 0; ++stream) {
    const Watch watched = watches_[stream];
    if (watched.overlaps({offset, offset + size})) {
      before_watched_store(stream, MemoryMap::sram_base + std::max(offset, watched.begin));
    }
  }
  if (is_marked(bytes, size, code_mark)) {
    unmark(offset, size, code_mark);
    code_->code_changed(false, offset, size);
  }
}

void Bus::mark(u32 offset, u32 size, u8 kind) {
  has_sram_code_ |= kind == code_mark;
  const std::span<u8> marks = std::span(marks_).subspan(offset, size);
  if (has_sram_code_) {
    for (u8& mark : marks) mark |= kind;
  } else {
    std::memset(marks.data(), kind, size);
  }
}

void Bus::unmark(u32 offset, u32 size, u8 kind) {
  const std::span<u8> marks = std::span(marks_).subspan(offset, size);
  if (has_sram_code_) {
    for (u8& mark : marks) mark &= ~kind;
  } else {
    std::memset(marks.data(), 0, size);
  }
}

inline void Bus::check_dma_reaches(u32 address) const {
  const u32 timed = memory_.timed_address(address);
  if (timed != address && memory_.map().ccm.holds(timed)) report_dma_to_ccm(address);
}

void Bus::report_dma_to_ccm(u32 address) const {
  context_.findings.hazard("what-if", "DMA uses a variable that would be in CCM, which DMA cannot reach",
                           address);
}

std::span<const u8> Bus::dma_view(u32 address) const {
  check_dma_reaches(address);
  const Memory::Window* window = memory_.window(address);
  return window == nullptr || window->region == Region::ccm ? std::span<u8>{} : window->from(address);
}

bool Bus::dma_write(u32 address, std::span<const u8> bytes) {
  const Memory::Window* window = memory_.window(address, bytes.size());
  if (window == nullptr || !is_sram(window->region)) return false;
  check_dma_reaches(address);
  u8* target = window->at(address);
  // This is inside an event, so the others of its cycle must not run yet.
  if (const auto size = static_cast<u32>(bytes.size()); is_marked(target, size))
    announce_marked_store(target, size);
  context_.dma_observers.notify(context_.replaying, &DmaObserver::writing, address, bytes);
  std::memmove(target, bytes.data(), bytes.size());
  return true;
}

void Bus::reserve(unsigned stream, u32 address, std::span<const Slots> slots) {
  for (const Slots& some : slots) expect_sram_wait(some.length);
  const Region region = memory_.timed_region(address);
  for (const Region sram : {Region::sram1, Region::sram2})
    table_of(sram).reserve(stream, region == sram ? slots : slots.first(0), context_.now());
}

void Bus::withdraw(unsigned stream, u32 address) {
  if (const Region region = memory_.timed_region(address); is_sram(region))
    table_of(region).withdraw(stream, context_.now());
}

void Bus::watch(unsigned stream, u32 address, u32 size) {
  Watch wanted;
  if (const Memory::Window* window = size != 0 ? memory_.window(address) : nullptr;
      window != nullptr && is_sram(window->region)) {
    const std::span<u8> bytes = window->from(address);
    wanted.begin = memory_.sram_offset(bytes.data());
    wanted.end = wanted.begin + std::min(size, static_cast<u32>(bytes.size()));
  }
  const Watch old = watches_[stream];
  watches_[stream] = wanted;
  // Usually a stream has only read some more, so only the front of its old watch needs unmarking.
  const bool shrunk = wanted.end == old.end && wanted.begin >= old.begin;
  const Watch dropped{old.begin, shrunk ? wanted.begin : old.end};
  if (dropped.begin != dropped.end) unmark(dropped.begin, dropped.end - dropped.begin, dma_mark);
  if (!shrunk && wanted.end != 0) mark(wanted.begin, wanted.end - wanted.begin, dma_mark);
  watching_ = merge_bits(watching_, wanted.end != 0 ? ~0U : 0, 1U << stream);
  for (u32 rest = watching_ & ~(1U << stream); rest != 0; rest &= rest - 1) {
    const Watch other = watches_[std::countr_zero(rest)];
    if (other.overlaps(dropped)) mark(other.begin, other.end - other.begin, dma_mark);
  }
}

void Bus::watch_locks(unsigned stream, u32 address, Cycle until) {
  // This is called for every video line, so the maximum is only searched for when it must be. A limit that is
  // too late costs little and soon passes, unless it is `never`.
  const LockWatch old = std::exchange(lock_watches_[stream], {address, until});
  if (old.until == never && until == never && old.address == address) return;
  if (old.until == never) return find_when_locks_matter();
  const Region region = memory_.timed_region(address);
  if (is_sram(region)) locks_matter_until_[index_of(region)] = std::max(locks_matter_until(region), until);
}

void Bus::find_when_locks_matter() {
  locks_matter_until_ = {};
  for (const auto& [address, until] : lock_watches_) {
    const Region region = until != 0 ? memory_.timed_region(address) : Region::none;
    if (is_sram(region)) locks_matter_until_[index_of(region)] = std::max(locks_matter_until(region), until);
  }
}

void Bus::notify_lock(Region sram, unsigned beats, Cycle time) {
  context_.scheduler.advance_to(time);
  for (unsigned stream = 0; stream < max_streams; ++stream) {
    const LockWatch watched = lock_watches_[stream];
    if (time < watched.until && memory_.timed_region(watched.address) == sram) on_lock(stream, beats);
  }
}

void Bus::map_at_zero(BootMemory memory) {
  const Region before = memory_.window_at_zero().region;
  memory_.map_at_zero(memory);
  if (memory_.window_at_zero().region != before) code_->layout_changed();
}

void Bus::relocate(std::vector<Relocation> relocations) {
  memory_.relocate(std::move(relocations));
  find_when_locks_matter();
  code_->relocations_changed();
}

void Bus::configure_flash(FlashSettings settings) {
  if (settings == accelerator_.settings()) return;
  accelerator_.configure(settings);
  code_->timing_changed();
}

void Bus::clear_flash_caches(bool instruction, bool data) {
  if (instruction) accelerator_.clear_instruction_cache();
  if (data) accelerator_.clear_data_cache();
  context_.scheduler.alert_cpu();  // A running trace assumes that the lines it has fetched are still cached.
}

void Bus::change_flash(u32 offset, std::span<const u8> bytes) {
  catch_up_dma();
  std::ranges::copy(bytes, memory_.flash().subspan(offset).begin());
  code_->code_changed(true, offset, static_cast<u32>(bytes.size()));
}

void Bus::hold_flash_until(Cycle time) {
  accelerator_.hold_until(time);
  context_.scheduler.alert_cpu();
}

void Bus::serialize(Archive& archive) {
  const auto transfer = [&] {
    Cycle last_lock_watch = std::ranges::max(lock_watches_, {}, &LockWatch::until).until;
    archive(memory_, accelerator_, contention_[0], contention_[1], write_done_, watching_, watches_,
            lock_watches_, last_lock_watch);
    archive.section("bridge", bridged_writes_);
  };
  if (!archive.loading()) {
    for (Contention& table : contention_) table.put_in_order(context_.now());
    return transfer();
  }

  // Rewinding loads states all the time, so only code that really differs is translated again.
  const std::span<u8> sram = memory_.bytes_from(MemoryMap::sram_base);
  const std::vector<u8> old_flash(memory_.flash().begin(), memory_.flash().end());
  const std::vector<u8> old_sram(sram.begin(), sram.end());
  const FlashSettings old_settings = accelerator_.settings();
  const Region old_zero = memory_.window_at_zero().region;
  transfer();
  archive.require(archive.is_near(write_done_) && watching_ >> max_streams == 0, "the bus");

  find_when_locks_matter();
  if (memory_.window_at_zero().region != old_zero) code_->layout_changed();
  if (accelerator_.settings() != old_settings) code_->timing_changed();
  if (!std::ranges::equal(old_flash, memory_.flash())) code_->code_changed(true, 0, Memory::flash_size);
  for (u32 offset = 0; has_sram_code_ && offset < sram.size(); ++offset) {
    if ((marks_[offset] & code_mark) == 0 || sram[offset] == old_sram[offset]) continue;
    unmark(0, Memory::sram_size, code_mark);
    code_->code_changed(false, 0, Memory::sram_size);
  }
  for (const Contention& table : contention_) expect_sram_wait(table.max_reserved_length());
  unmark(0, Memory::sram_size, dma_mark);
  for (const Watch watched : watches_) {
    if (watched.begin > watched.end || watched.end > Memory::sram_size)
      throw std::out_of_range("a DMA watch is outside SRAM");
    mark(watched.begin, watched.end - watched.begin, dma_mark);
  }
}

}  // namespace beamsim
