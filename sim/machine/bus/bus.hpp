#pragma once

#include "peripherals/core/chip.hpp"
#include "peripherals/core/context.hpp"
#include "peripherals/cortex_m/core_peripherals.hpp"
#include "sim/machine/bus/bridged_writes.hpp"
#include "sim/machine/bus/contention.hpp"
#include "sim/machine/bus/dma_lag.hpp"
#include "sim/machine/bus/flash_accelerator.hpp"
#include "sim/machine/bus/memory.hpp"
#include "sim/machine/bus/posted_stores.hpp"

namespace beamsim {

/// The outcome of a CPU access through `Bus::read` or `Bus::write`.
struct Transfer {
  static constexpr u32 failed = 1U << 31;

  u32 value = 0;
  u32 stall = 0;  ///< Or `failed`. There is no separate flag, so that the struct fits in one host register.

  bool error() const { return stall >= failed; }
};

/// Is notified when code that the CPU has decoded or translated becomes invalid, which may be in
/// mid-instruction.
class CodeWatcher : NonCopyable {
 public:
  virtual ~CodeWatcher() = default;
  /// `offset` counts from the start of flash or of SRAM.
  virtual void code_changed(bool in_flash, u32 offset, u32 size) = 0;
  /// Another memory has been mapped at address 0.
  virtual void layout_changed() = 0;
  /// Other addresses are now timed as if they were elsewhere.
  virtual void relocations_changed() = 0;
  /// The flash settings have changed, `Bus::max_sram_wait` has grown, or DMA has lagged for the first time.
  virtual void timing_changed() = 0;
};

/// The bus matrix: it joins the CPU and DMA to the memories and the registers, and says who waits for whom.
class Bus final : public SystemMemory {
 public:
  Bus(Context& context, cortex_m::CorePeripherals& core_peripherals, const ChipOutline& outline);
  void connect(Chip& chip);
  void connect(CodeWatcher& code) { code_ = &code; }

  Processor processor() const { return processor_; }
  Memory& memory() { return memory_; }
  const Memory& memory() const { return memory_; }
  FlashAccelerator& accelerator() { return accelerator_; }
  BridgedWrites& bridged_writes() { return bridged_writes_; }
  Contention& contention(Region sram) {
    decide_slots();
    table_of(sram).activate();
    return table_of(sram);
  }
  /// Makes the contention tables valid from `time`, and returns the cycle up to which the CPU may use them.
  Cycle cover(Cycle time) {
    for (Contention& table : contention_) table.cover(time);
    return std::min(contention_[0].covered_until(), contention_[1].covered_until());
  }
  /// Moves the tables on if a stall from `time` is longer than their margin allows for. Returns the stall.
  Cycle cover_stall(Cycle time, Cycle stall) {
    if (stall > Contention::max_wait) cover(time + stall);
    return stall;
  }

  /// Lets the CPU run ahead of DMA, if a controller is ready for that. Call it between instructions.
  void let_dma_lag() {
    if (ready_to_lag != nullptr) [[unlikely]]
      begin_lag();
  }
  DmaLag& dma_lag() { return dma_lag_; }

  /// No wait for SRAM is longer. The `CodeWatcher` is notified when this grows.
  unsigned max_sram_wait() const { return max_sram_wait_; }

  /// The stall of a CPU access to plain memory, beyond its zero-wait cost.
  Cycle memory_stall(const Memory::Window& window, u32 address, u32 length, unsigned beats, Cycle time);
  /// The CPU keeps an SRAM for `beats` cycles from `time`. DMA's reads there are put off, and before
  /// `locks_matter_until` that may delay its pixels.
  void lock(Region sram, unsigned beats, Cycle time) {
    beats = std::min(beats, longest_lock);
    decide_slots();
    table_of(sram).lock(time, beats);
    if (time < locks_matter_until(sram)) notify_lock(sram, beats, time);
  }
  const Cycle& locks_matter_until(Region sram) const { return locks_matter_until_[index_of(sram)]; }
  /// One aligned CPU access to any address. Plain memory is not timed here.
  [[gnu::always_inline]] Transfer read(u32 address, unsigned size, Cycle time) {
    if (!reaches_register(address)) return read_elsewhere(address, size, time);
    const Cycle start = begin_register_access(time);
    if (address >= Memory::private_bus.base) {
      const BusReply reply = core_peripherals_.read(address, size, privileged_);
      return {reply.value, reply.error ? Transfer::failed : static_cast<u32>(start - time)};
    }
    const RegisterRoute* route = chip_->routes.find(address);
    if (route == nullptr) return read_without_route(address, size, time);
    if (route->divider != 0)
      return read_over_bridge(address, size, time, route->port->hold(start, route->divider));
    const u32 stall = static_cast<u32>(start - time) + route->wait(start);
    return {route->read(size), stall};
  }
  [[gnu::always_inline]] Transfer write(u32 address, unsigned size, u32 value, Cycle time) {
    value &= low_bits(size * 8);
    if (!reaches_register(address)) return write_elsewhere(address, size, value, time);
    const Cycle start = begin_register_access(time);
    const RegisterRoute* route = chip_->routes.find(address);
    if (route == nullptr) return write_without_route(address, size, value, time);
    if (route->divider != 0) {
      write_over_bridge(*route, address, size, value);
    } else {
      if (const unsigned wait = route->wait(start); wait != 0) buffer_write(start, wait);
      route->write(size, value);
    }
    return {0, static_cast<u32>(start - time)};
  }
  PostedStores& posted() { return posted_; }
  /// Hands the posted stores to the chip. This must be done before time is advanced past any of them.
  void deliver_posted() {
    if (!posted_.empty()) chip_->store_to_io_port(posted_.take());
  }
  /// Cycles until the write buffer is empty.
  Cycle drain(Cycle time) const {
    chip_->barrier();
    return write_done_ > time ? write_done_ - time : 0;
  }
  void set_privileged(bool privileged) { privileged_ = privileged; }
  std::optional<u32> peek(u32 address) const;
  /// The `size` bytes at `address`, as far as they lie in one word; 0 where nothing answers.
  u32 peek_part(u32 address, unsigned size) const {
    return (peek(address).value_or(0) >> (address % 4 * 8)) & low_bits(size * 8);
  }
  bool poke(u32 address, std::span<const u8> bytes);
  void relocate(std::vector<Relocation> relocations);

  /// SRAM bytes are marked if they hold decoded code, or if DMA has yet to read them. This must be called
  /// before a store to a marked byte: it invalidates the code, or brings DMA up to `time`.
  void before_store(const u8* bytes, u32 size, Cycle time) {
    if (is_marked(bytes, size)) before_marked_store(bytes, size, time);
  }
  bool is_marked(const u8* bytes, u32 size, u8 kinds = code_mark | dma_mark) const;
  void mark_code(const u8* bytes, u32 size) {
    const u32 offset = memory_.sram_offset(bytes);
    mark(offset, std::min(size, Memory::sram_size - offset), code_mark);
  }
  /// For host code: nonzero for each marked byte.
  const u8* marks_of(const u8* bytes) const { return &marks_[memory_.sram_offset(bytes)]; }

  std::span<const u8> dma_view(u32 address) const override;
  bool dma_write(u32 address, std::span<const u8> bytes) override;
  void reserve(unsigned stream, u32 address, std::span<const Slots> slots) override;
  void withdraw(unsigned stream, u32 address) override;
  void watch(unsigned stream, u32 address, u32 size) override;
  void watch_locks(unsigned stream, u32 address, Cycle until) override;
  void map_at_zero(BootMemory memory) override;
  void configure_flash(FlashSettings settings) override;
  void clear_flash_caches(bool instruction, bool data) override;
  std::span<const u8> flash() const override { return memory_.flash(); }
  void change_flash(u32 offset, std::span<const u8> bytes) override;
  void hold_flash_until(Cycle time) override;

  void serialize(Archive& archive);

 private:
  static constexpr u8 code_mark = 1;
  static constexpr u8 dma_mark = 2;

  /// A span of SRAM, by offset.
  struct Watch {
    u32 begin = 0;
    u32 end = 0;

    bool overlaps(Watch other) const { return begin < other.end && other.begin < end; }
    template <class A>
    void serialize(A& archive) {
      archive(begin, end);
    }
  };

  struct LockWatch {
    u32 address = 0;
    Cycle until = 0;

    template <class A>
    void serialize(A& archive) {
      archive(address, until);
    }
  };

  static size_t index_of(Region sram) { return sram == Region::sram1 ? 0 : 1; }
  Contention& table_of(Region sram) { return contention_[index_of(sram)]; }
  bool reaches_register(u32 address) const {
    return (Memory::peripherals.holds(address) && !is_bit_band(address)) ||
           Memory::private_bus.holds(address);
  }
  bool is_bit_band(u32 address) const {
    return (Memory::peripheral_bit_band.holds(address) || Memory::sram_bit_band.holds(address)) &&
           processor_ == Processor::cortex_m4f;
  }
  Cycle begin_register_access(Cycle time) {
    const Cycle start = std::max(time, write_done_);
    context_.scheduler.advance_to(start);
    return start;
  }
  // These five go on from `begin_register_access`.
  Transfer read_without_route(u32 address, unsigned size, Cycle time);
  Transfer write_without_route(u32 address, unsigned size, u32 value, Cycle time);
  Transfer read_over_bridge(u32 address, unsigned size, Cycle time, unsigned wait);
  void write_over_bridge(const RegisterRoute& route, u32 address, unsigned size, u32 value);
  void buffer_write(Cycle start, unsigned wait);
  Transfer read_elsewhere(u32 address, unsigned size, Cycle time);
  Transfer write_bit(u32 alias, unsigned size, u32 value, Cycle time);
  Transfer write_elsewhere(u32 address, unsigned size, u32 value, Cycle time);

  void before_marked_store(const u8* bytes, u32 size, Cycle time);
  void announce_marked_store(const u8* bytes, u32 size);
  void begin_lag();
  void find_when_locks_matter();
  void check_dma_reaches(u32 address) const;
  [[gnu::cold]] void report_dma_to_ccm(u32 address) const;
  void notify_lock(Region sram, unsigned beats, Cycle time);
  void expect_sram_wait(unsigned cycles) {
    if (cycles <= max_sram_wait_ || max_sram_wait_ == Contention::max_wait) return;
    max_sram_wait_ = std::min(cycles, Contention::max_wait);
    code_->timing_changed();
  }
  void mark(u32 offset, u32 size, u8 kind);
  void unmark(u32 offset, u32 size, u8 kind);

  Context& context_;
  cortex_m::CorePeripherals& core_peripherals_;
  Processor processor_;
  Chip* chip_ = nullptr;
  AddressRange bridged_;
  BridgedWrites bridged_writes_;
  CodeWatcher* code_ = nullptr;
  bool privileged_ = true;
  unsigned max_sram_wait_ = 0;
  Cycle write_done_ = 0;
  bool has_sram_code_ =
      false;          // While it is false there is one kind of mark, which memset can set and clear.
  u32 watching_ = 0;  // A bit for each stream.
  std::array<Watch, max_streams> watches_{};
  std::array<LockWatch, max_streams> lock_watches_{};
  std::array<Cycle, 2> locks_matter_until_{};  // For each SRAM. It may be too late, and is not state.
  std::array<Contention, 2> contention_;
  FlashAccelerator accelerator_;
  std::array<u8, Memory::sram_size> marks_{};
  PostedStores posted_;
  Memory memory_;
  DmaLag dma_lag_{*this, context_.scheduler, contention_};
};

}  // namespace beamsim
