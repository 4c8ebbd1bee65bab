// The DMA controller's event: when it is set for, what it does, and what the CPU can do to move it.
#include <fmt/core.h>

#include "peripherals/stm32f4/dma/dma.hpp"
#include "peripherals/stm32f4/gpio/gpio.hpp"

namespace beamsim::stm32f4 {
namespace {

/// `block` is the device at its peripheral port.
bool is_buffer_for_port(const DmaTransfer& transfer, const Block* block) {
  return block != nullptr && block->is_port && transfer.outbound && transfer.memory.step != 0;
}

}  // namespace

void Dma::arbitrate() {
  if (busy_) return;
  settle();
  grant_port();
}

void Dma::grant_port() {
  if (!arbiter_.under_way(now())) arbiter_.choose(now());
  if (arbiter_.has_grant() || arbiter_.ahb1.granted) plan();
}

/// Sets the event, and announces to the memory what the memory port will do until then.
void Dma::plan() {
  bulk_.items = 0;
  arbiter_.ahb1.granted = arbiter_.has_grant();
  if (arbiter_.has_grant()) return plan_grant();
  bulk_.attach(*this);
  memory_port_.cancel(now());
  memory_port_.watch(dma::no_stream, 0);
  scheduler().cancel(completion_event_);
}

void Dma::plan_grant() {
  const DmaGrant& grant = arbiter_.grant;
  const DmaStream& stream = arbiter_.granted_stream();
  const DmaTransfer& transfer = stream.transfer;
  const Demand& demand = arbiter_.granted_request().demand();
  if (demand.period != 0 && demand.period < DmaRefill::fastest_period && checks_pace_ &&
      stream.refill.timed() && !stream.copies()) {
    report_pace(demand.period);
  }
  const Slots slot{.first = grant.completion, .length = transfer.beats_in(transfer.chunk)};
  const u32 done_after = transfer.done + arbiter_.granted_items() * transfer.peripheral.size;
  std::span slots(&slot, transfer.memory_position(done_after) > transfer.memory_done ? 1 : 0);

  Cycle completion = grant.completion;
  u32 watched = 0;
  bool quiet = false;
  if (const u32 limit = in_bulk_ ? bulk_.unnoticed_items() : 0; limit != 0) {
    const Cycle competing = arbiter_.next_competing_request();
    if (bulk_.has_pace()) {
      if (bulk_.is_supplied()) {
        completion = bulk_.plan(limit, competing);
        slots = bulk_.slots();
      }
    } else if (competing == never && demand.period == 0 && demand.latest_pulse <= grant.start &&
               !arbiter_.granted_request().is_level) {
      // The CPU cannot notice a single item for the DAC, as long as it is read before any later store.
      quiet = true;
      watched = transfer.chunk;
    }
  }
  bulk_.attach(*this);
  if (bulk_.items != 0) watched = bulk_.exposed_bytes();
  memory_port_.reserve(grant.stream, slots, now());
  memory_port_.watch(grant.stream, memory_port_.watches_pixels(grant.stream) ? 0 : watched);
  scheduler().schedule(completion_event_, completion, quiet);
}

void Dma::complete_grant() {
  if (is_lagging()) return catch_up();
  update_grant();
  // The event comes too early if the CPU has held up the items since it was set.
  if (arbiter_.grant.completion > now()) return plan_again();
  busy_ = true;
  const unsigned index = arbiter_.grant.stream;
  const Cycle start = arbiter_.grant.start;
  const u32 items = arbiter_.granted_items();
  DmaRequest& request = arbiter_.granted_request();
  if (arbiter_.starved()) underrun(index, arbiter_.harm_of_starving());
  context().dma_observers.notify(context().replaying, &DmaObserver::requests_served, ports_.stream_id(index),
                                 start, now(), 0, 1);
  arbiter_.release_port(now());
  arbiter_.grant.stream = dma::no_stream;
  move_items(index, items, request.last());
  request.acknowledge(start);
  // A stream that was waiting won the arbitration during this item's last cycle (AN4031, 2.2.3).
  arbiter_.choose(now() - 1);
  if (!deferred_.empty()) return end_busy();
  busy_ = false;
  plan();
  if (arbiter_.has_grant() && bulk_.items == 0 && in_bulk_ && ports_.unrestricted) offer_to_lag();
}

[[gnu::noinline]] void Dma::deliver_bulk() {
  busy_ = true;
  const u32 done_before = arbiter_.granted_stream().transfer.done;
  bulk_.deliver(context(), scheduler().reached_by(completion_event_));
  count_items(arbiter_.grant.stream, done_before);
  busy_ = false;
}

BulkWriter::Item Dma::latest_item() {
  if (bulk_.period == 0 || bulk_.has_passed() || is_lagging()) settle();
  const Cycle reached = scheduler().reached_by(completion_event_);
  if (!bulk_.is_due(reached) || busy_) return {};
  return bulk_.latest_item(reached);
}

unsigned Dma::share_with_grant() {
  if (is_lagging()) return late_turns_.uses_ahb1_at(now()) ? 1 : 0;
  if (!arbiter_.grant.uses_ahb1) return arbiter_.ahb1.wait(now());
  if (bulk_.has_completed(now()) && bulk_.period != 0)
    return static_cast<u32>(now() - arbiter_.grant.completion) % bulk_.period == 0 ? 1 : 0;
  update_grant();
  return arbiter_.ahb1.wait(now());
}

unsigned Dma::hold_up_grant(unsigned divider) {
  update_grant();
  const unsigned cycles = arbiter_.ahb1.take(now(), divider);
  DmaGrant& grant = arbiter_.grant;
  if (!grant.uses_ahb1 || grant.completion >= arbiter_.ahb1.free_from) return cycles;
  const Cycle delay = arbiter_.ahb1.free_from - grant.completion;
  const bool needs_plan = !is_undecided() && !(bulk_.can_pass() && bulk_.absorbs(delay));
  grant.completion += delay;
  bulk_.period = 0;
  if (needs_plan) plan_again_later();
  return cycles;
}

/// Firmware that polls a register may hold up hundreds of pixels before it next uses their memory. Unless
/// another request is to come between them, nothing needs a new plan until then.
[[gnu::noinline]] void Dma::plan_again_later() {
  if (!bulk_.can_pass() || arbiter_.next_competing_request() != never) return plan_again();
  bulk_.withdraw();
  ports_.memory.undecided = this;
}

void Dma::decide() {
  ports_.memory.undecided = nullptr;
  plan_undelivered();
}

/// Brings the grant up to now. Firmware that polls a register does this every few pixels, so those are
/// delivered later if they can be.
inline void Dma::update_grant() {
  if (bulk_.can_pass()) {
    bulk_.pass(now());
    if (bulk_.items != 0) return;
  }
  settle();
}

[[gnu::noinline]] void Dma::plan_again() {
  if (is_undecided()) return decide();
  if (bulk_.can_pass()) {
    plan_undelivered();
    if (bulk_.items != 0) return;
    settle();
  }
  plan();
}

void Dma::memory_locked(unsigned index, unsigned cycles) {
  settle();
  streams_[index].refill.lock(now(), cycles);
  memory_port_.watch_locks(index);
  arbitrate();
}

bool Dma::sends_pixels(unsigned index) const {
  const Block* block = streams_[index].block;
  const DmaTransfer& transfer = streams_[index].transfer;
  return is_enabled(index) && is_buffer_for_port(transfer, block) &&
         static_cast<const Gpio*>(block->device)
             ->takes_pixels(transfer.peripheral.address - block->base, transfer.peripheral.size);
}

/// Tells the port that a transfer feeds where its buffer ends, and what was left in it.
void Dma::announce_end(const DmaTransfer& transfer) {
  const Block* block = ports_.bus.find(transfer.peripheral.address);
  if (!is_buffer_for_port(transfer, block) || transfer.peripheral.step != 0) return;
  const std::span<const u8> source = ports_.memory.dma_view(transfer.memory.address);
  std::span<const u8> unsent;
  if (transfer.done < transfer.total && transfer.total <= source.size())
    unsent = source.subspan(transfer.done, transfer.total - transfer.done);
  static_cast<Gpio*>(block->device)
      ->end_transfer(transfer.peripheral.address - block->base, transfer.peripheral.size,
                     transfer.items_in(transfer.done), unsent);
}

void Dma::before_watched_store(unsigned index, u32 address) {
  settle();
  if (busy_) return;
  if (!sends_pixels(index)) {
    if (bulk_.target != nullptr && index == memory_port_.watched_stream())
      memory_port_.watch(index, bulk_.exposed_bytes());
    return;
  }
  memory_port_.watch_pixels(index);  // Stores to those that have been read need not come here again.
  const DmaStream& stream = streams_[index];
  const bool is_ring = get(dma::SxCR["CIRC"], index) != 0 && get(dma::SxCR["DBM"], index) == 0;
  if (stream.pixel_buffers.is_race(address, stream.transfer.memory_done, is_ring)) {
    context().findings.hazard("pixel-race",
                              "a store changed pixels that DMA had still to send: draw into the other line "
                              "buffer, and stay within its width",
                              address);
  }
}

void Dma::report_pace(Cycle period) {
  DmaStream& stream = arbiter_.granted_stream();
  if (stream.reported_pace) return;
  stream.reported_pace = true;
  context().findings.hazard_from(
      stream.origin, "dma-too-slow",
      fmt::format(
          "{} stream {} is asked for an item every {} cycles but needs {}, so requests are lost and the "
          "pixels come out too wide: slow the timer down",
          name(), arbiter_.grant.stream, period, DmaRefill::fastest_period));
}

}  // namespace beamsim::stm32f4
