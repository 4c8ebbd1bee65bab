#pragma once

#include "peripherals/core/chip.hpp"
#include "peripherals/stm32f4/dma/dma_refill.hpp"
#include "peripherals/stm32f4/dma/dma_registers.hpp"
#include "peripherals/stm32f4/dma/dma_request.hpp"
#include "peripherals/stm32f4/dma/dma_transfer.hpp"
#include "peripherals/stm32f4/gpio/gpio.hpp"

namespace beamsim::stm32f4 {

/// A DMA controller. Its streams take turns at one port: a request is granted, and some cycles later its item
/// lands. One event stands at the next landing that matters. Where a stream feeds a GPIO port at a steady
/// pace, the items before that landing form a run, which is moved late and in bulk.
class Dma final : public Device, public Gpio::Feeder {
 public:
  /// `number` is 1 or 2. Without `runs` every item is an ordinary event: the same result, far slower.
  Dma(Context& context, unsigned number, SystemMemory& memory, PeripheralBus& bus, bool runs);

  void connect_interrupt(unsigned stream, Wire line) { streams_.at(stream).interrupt = std::move(line); }
  void connect_request(DmaRequest& request, unsigned stream, unsigned channel);
  void set_clocked(bool clocked) { clocked_ = clocked; }
  /// Asks for a finding when a timer is faster than a stream that feeds a port.
  void check_pace() { checks_pace_ = true; }
  void observe(DmaObserver* observer);

  /// Moves the items of a run that have landed by now. It changes no later result.
  void settle() override {
    if (run_.items != 0 && grant_.landing <= now()) settle_run();
  }
  Gpio::Item latest_item() override;
  /// Grants the port and plans ahead. Call it when clocks or wiring have changed, having settled before.
  void arbitrate();
  void before_watched_store(u32 address);
  /// The CPU takes the stream's memory now, for that many cycles.
  void memory_locked(unsigned index, unsigned cycles);

  /// The CPU uses the AHB1 port now, and holds it for `extra` more cycles. Returns its wait for DMA.
  unsigned share_ahb1(unsigned extra) {
    if (scheduled_ && grant_.landing <= now() + extra + 1) {
      if (extra != 0 || run_.period == 0 || run_.items == 0) return contend_for_ahb1(extra);
      if (grant_.landing <= now()) return static_cast<u32>(now() - grant_.landing) % run_.period == 0 ? 1 : 0;
    }
    return take_ahb1(extra);
  }

  u32 peek(u32 offset) const override;
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  static constexpr u8 nobody = dma::stream_count;

  struct Stream {
    Wire interrupt;
    std::array<std::vector<DmaRequest*>, 8> channels;
    DmaTransfer transfer;
    DmaRefill refill;
    u32 programmed_count = 0;
    Cycle ready = 0;  ///< For its next grant.
    bool interrupting = false;
    bool stopping = false;  ///< Software cleared EN while an item was on its way.

    // For findings only, and so not state.
    Finding origin{};                ///< The store that enabled it.
    std::optional<Finding> failure;  ///< The message and address of the error that it stands stopped by.
    bool underran = false;           ///< These two have been reported for the present buffer.
    bool outpaced = false;
  };

  /// The request that has the port, or will get it unless things change before `start`.
  struct Grant {
    u8 stream = nobody;
    u8 request = 0;
    Cycle start = 0;
    Cycle landing = 0;
    u32 latency = 0;
    u32 rest = 0;  ///< From a landing to the stream's next grant, at the least.
    bool uses_ahb1 = false;

    /// The distance between all landings from this one on, or 0 if they are not evenly spaced.
    u32 steady_period(const Demand& demand) const;
    /// Becomes the same stream's grant `items` later. More than one needs a steady period.
    void skip(u32 items, u32 period, Demand& demand);
  };

  struct Run {
    u32 items = 0;   ///< From the granted one on.
    u32 period = 0;  ///< The grant's steady period.
    Gpio* port = nullptr;
    u32 offset = 0;
  };

  struct Write {
    u32 offset;
    u32 data;
    u32 lanes;
  };

  // In dma.cpp.
  void conclude();
  void apply(Write write);
  void write_stream(unsigned index, Write write);
  void force_settings(unsigned index);
  void enable(unsigned index);
  void disable(unsigned index);
  void begin_buffer(unsigned index, bool first);
  void move_items(unsigned index, u32 count, bool last);
  void count_items(unsigned index, u32 done_before);
  void finish(unsigned index);
  void stop(unsigned index, u32 flags);
  void fail(unsigned index, u32 flags, std::string_view cause, std::optional<u32> address = {});
  void report_failure(unsigned index);
  void recall_failure(unsigned index);
  void underrun(unsigned index);
  void check(unsigned index, DmaTransfer::Error error);
  void flag(unsigned index, u32 flags);
  void publish_interrupt(unsigned index);
  bool copies(unsigned index) const { return get(dma::SxCR["DIR"], index) >= dma::memory_to_memory; }
  bool is_possible_grant() const;

  // In dma_timing.cpp.
  /// Whether it sends a buffer that lies wholly in memory, in order and singly, to one register.
  bool is_plain(const DmaTransfer& transfer) const;
  std::span<DmaRequest* const> requests(unsigned index) const;
  DmaRequest& granted_request() const { return *requests(grant_.stream)[grant_.request]; }
  u32 granted_items() const;
  /// A grant that has begun is carried through, whatever becomes of its request.
  bool under_way() const { return grant_.stream != nobody && grant_.start < now() && clocked_; }
  bool starved() const;
  void choose(Cycle earliest);
  void time_grant();
  void plan();
  u32 unnoticed_items(const Block& block) const;
  Cycle rival_due() const;
  void plan_run(u32 limit, Cycle rival, Grant& last, Slots& slots);
  void attach_run();
  void book(unsigned index, const Slots& slots);
  void book_first_fill(unsigned index);
  void watch(unsigned index, u32 bytes);
  void watch_until_paced(unsigned index);
  bool feeds_port(unsigned index) const;
  void watch_locks(unsigned index);
  void follow_refill(unsigned index, u32 far_before, Cycle landing, u32 period);
  void report_pace(Cycle period);
  void settle_run();
  void release_port(Cycle landing);
  void land();
  unsigned contend_for_ahb1(unsigned extra);
  unsigned take_ahb1(unsigned extra) {
    const unsigned wait = ahb1_used_ == now() ? 1 : 0;
    if (extra != 0) ahb1_free_ = now() + wait + extra + 1;
    return wait;
  }

  DmaPorts ports_;
  unsigned first_stream_id_;
  bool runs_;
  Scheduler::EventId landing_event_;
  DmaObserver* observer_ = nullptr;
  bool checks_pace_ = false;
  bool busy_ = false;  ///< Moving items, which may come back to this controller as writes or requests.
  std::vector<Write> deferred_;
  DmaRequest always_;  ///< What a copy waits for.
  std::array<DmaRequest*, 1> copy_requests_{&always_};

  std::array<Stream, dma::stream_count> streams_;
  u32 enabled_ = 0;
  bool clocked_ = false;
  bool scheduled_ = false;
  Grant grant_;
  Run run_;
  Cycle ahb1_used_ = never;
  Cycle ahb1_free_ = 0;
  u8 booked_stream_ = nobody;
  Cycle last_booked_ = 0;
  u8 watching_stream_ = nobody;
};

}  // namespace beamsim::stm32f4
