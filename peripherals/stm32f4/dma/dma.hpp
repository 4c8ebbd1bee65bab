#pragma once

#include "peripherals/stm32f4/dma/dma_bulk_transfer.hpp"
#include "peripherals/stm32f4/dma/dma_late_turns.hpp"

namespace beamsim::stm32f4 {

/// A DMA controller (RM0090 and RM0368, "DMA controller"). It leaves out direct mode errors, overruns and
/// flash wait states, and memory is late only for a stream that feeds a GPIO port.
///
/// This class has the registers and the life of each stream (dma.cpp), and one event, which stands at the
/// next completion that matters (dma_event.cpp). `DmaArbiter` grants requests and times them, `DmaMemoryPort`
/// reserves the memories, and `DmaBulkTransfer` or `DmaLateTurns` moves the items before that event.
/// The second lets the CPU run ahead of the controller (dma_lag.cpp).
class Dma final : public Device, public BulkWriter, LaggingDma, UndecidedDma {
 public:
  /// `number` is 1 or 2. Without `in_bulk` every item is an ordinary event: the same result, far slower.
  Dma(Context& context, unsigned number, SystemMemory& memory, PeripheralBus& bus, bool in_bulk);

  void connect_interrupt(unsigned stream, Wire line) { streams_.at(stream).interrupt = std::move(line); }
  void connect_request(DmaRequest& request, unsigned stream, unsigned channel);
  void set_clocked(bool clocked) { arbiter_.clocked = clocked; }
  /// Asks for a finding when a timer is faster than a stream that feeds a port.
  void check_pace() { checks_pace_ = true; }
  /// Tells a new observer which streams are enabled.
  void report_streams(DmaObserver& observer);

  /// Moves the items of a bulk transfer that have completed by now. It changes no later result.
  void settle() override {
    ports_.memory.catch_up_dma();
    // While it is busy, a listener of the port is asking for the items that it is being given.
    if (bulk_.is_due(now()) && !busy_) deliver_bulk();
  }
  Item latest_item() override;
  bool is_moving_items() const { return busy_; }
  /// Grants the port and plans ahead. Call it when clocks or wiring have changed, having settled before.
  void arbitrate();
  void before_watched_store(unsigned index, u32 address);
  /// The CPU takes the stream's memory now, for that many cycles.
  void memory_locked(unsigned index, unsigned cycles);

  MatrixPort& ahb1() { return arbiter_.ahb1; }

  u32 peek(u32 offset) const override;
  u32 read(u32 offset) override;
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  struct Write {
    u32 offset;
    u32 data;
    u32 lanes;
  };

  // In dma.cpp.
  bool is_enabled(unsigned index) const { return bit(arbiter_.enabled, index); }
  u32 flags_of(unsigned index) const { return value(dma::LISR, index / 4) >> dma::flags_shift[index]; }
  /// Whether a change to a request of only those streams calls for a new plan.
  bool may_disturb_plan(u32 streams) const { return (arbiter_.enabled & streams) != 0 || bulk_.items != 0; }
  /// The same for a write to the flags, or to a stream that is off.
  bool may_write_disturb_plan() const { return busy_ || (bulk_.items != 0 && !bulk_.is_firm()); }
  bool is_behind(u32 offset) const;
  void end_busy();
  [[gnu::cold]] void apply_deferred();
  void write_flags(Write write);
  void write_while_active(Write write);
  void apply(Write write);
  void set_up_stream(unsigned index, Write write);
  void write_stream(unsigned index, Write write);
  void force_settings(unsigned index);
  void enable(unsigned index);
  void disable(unsigned index);
  DmaTransfer programmed_transfer(unsigned index) const;
  void begin_buffer(unsigned index, bool first);
  void move_items(unsigned index, u32 count, bool last);
  /// What SxNDTR shows once `done` bytes have been moved.
  u32 count_left(unsigned index, u32 done) const {
    const u32 total = streams_[index].transfer.total;
    return (total - std::min(total, done)) >> std::min(get(dma::SxCR["PSIZE"], index), 2U);
  }
  void count_items(unsigned index, u32 done_before);
  void finish(unsigned index);
  void stop(unsigned index, u32 raised);
  [[gnu::cold]] void fail(unsigned index, u32 raised, std::string_view cause,
                          std::optional<u32> address = {});
  void fail_on(unsigned index, DmaTransfer::Error error) {
    if (error) fail_at(index, error.address);
  }
  [[gnu::cold]] void fail_at(unsigned index, u32 address);
  void report_failure(unsigned index);
  void infer_failure(unsigned index);
  void underrun(unsigned index, UnderrunHarm harm);
  [[gnu::cold]] void report_underrun(unsigned index, UnderrunHarm harm);
  [[gnu::cold]] void refuse_to_start(unsigned index);
  void set_flags(unsigned index, u32 raised);
  void publish_interrupt(unsigned index);

  // In dma_event.cpp.
  void grant_port();
  void plan();
  void plan_grant();
  void complete_grant();
  void deliver_bulk();
  unsigned share_with_grant();
  unsigned hold_up_grant(unsigned divider);
  void update_grant();
  void plan_again();
  void plan_undelivered() { scheduler().schedule(completion_event_, bulk_.plan_undelivered(now())); }
  void plan_again_later();
  bool is_undecided() const { return ports_.memory.undecided == this; }
  void decide() override;
  bool sends_pixels(unsigned index) const;
  void announce_end(const DmaTransfer& transfer);
  [[gnu::cold]] void report_pace(Cycle period);

  // In dma_lag.cpp.
  bool is_lagging() const { return ports_.memory.lagging == this; }
  void offer_to_lag();
  void lag(LateMemory& memory) override;
  void catch_up() override;
  void back_off();
  u32 peek_while_lagging(u32 offset) const;

  DmaPorts ports_;
  bool in_bulk_;
  Scheduler::EventId completion_event_;
  bool checks_pace_ = false;
  bool busy_ = false;  ///< Items are moving, and may come back to this controller as writes or requests.
  std::vector<Write> deferred_;

  DmaStreams streams_;
  DmaArbiter arbiter_{streams_, ports_};
  DmaMemoryPort memory_port_{streams_, ports_};
  DmaBulkTransfer bulk_{arbiter_, memory_port_, ports_};

  // The rest changes only the speed, and so is not state.
  DmaLateTurns late_turns_{arbiter_, streams_, bulk_, ports_};
  u32 pause_ = 0;  ///< The turns to let pass after a lag that has not paid.
  u32 pause_left_ = 0;
};

}  // namespace beamsim::stm32f4
