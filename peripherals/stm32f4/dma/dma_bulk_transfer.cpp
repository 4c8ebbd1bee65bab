#include "peripherals/stm32f4/dma/dma_bulk_transfer.hpp"

#include <utility>

#include "peripherals/core/memory_map.hpp"

namespace beamsim::stm32f4 {
namespace {

constexpr Cycle max_period = 0xFFFF;  // So that the length of a bulk transfer fits in 32 bits.

/// How many items, from `position` on, come before the next one that makes the memory port move.
u32 items_before_chunk(const DmaTransfer& transfer, u32 position) {
  return transfer.items_in(transfer.chunk - transfer.into_chunk(position)) - 1;
}

bool reads_memory(const DmaTransfer& transfer, u32 position) {
  return items_before_chunk(transfer, position) == 0 && transfer.memory_position(position) < transfer.total;
}

Slots single_slot(const DmaTransfer& transfer, Cycle time) {
  return {.first = time, .length = transfer.beats_in(transfer.chunk)};
}

}  // namespace

bool DmaBulkTransfer::is_simple(const DmaStream& stream) const {
  const DmaTransfer& transfer = stream.transfer;
  return stream.block != nullptr && stream.block->bulk_target != nullptr && transfer.outbound &&
         transfer.peripheral.step == 0 && transfer.peripheral.beats == 1 && transfer.reads_in_order() &&
         ports_.memory.dma_view(transfer.memory.address).size() >= transfer.total &&
         stream.block->bulk_target->has_bulk_register(transfer.peripheral.address - stream.block->base);
}

u32 DmaBulkTransfer::unnoticed_items() const {
  const DmaStream& stream = arbiter_.granted_stream();
  const DmaTransfer& transfer = stream.transfer;
  if (stream.stopping || !is_simple(stream)) return 0;
  const Block& block = *stream.block;
  const bool is_reached =
      block.is_port ? block.clocked : ports_.bus.is_plain(block, transfer.peripheral.address);
  if (!is_reached || (block.bus != Bus::apb1 && !ports_.unrestricted) ||
      !block.bulk_target->accepts_bulk_writes(arbiter_.granted_request())) {
    return 0;
  }
  return items_before_event();
}

inline u32 DmaBulkTransfer::position() const {
  const DmaTransfer& transfer = arbiter_.granted_stream().transfer;
  return transfer.done + passed_items_ * transfer.peripheral.size;
}

inline u32 DmaBulkTransfer::items_before_event() const {
  const DmaStream& stream = arbiter_.granted_stream();
  const DmaTransfer& transfer = stream.transfer;
  u32 last = stream.last_unnoticed(position());
  const u32 to_sram2 = largest_memory_map.sram2.base - transfer.memory.address;
  if (to_sram2 < transfer.total && transfer.memory_position(position()) < to_sram2)
    last = std::min(
        last, transfer.chunks_in(to_sram2 - transfer.capacity + transfer.chunk - 1) * transfer.chunk - 1);
  return transfer.items_in(last - position());
}

bool DmaBulkTransfer::has_pace() const {
  if (arbiter_.granted_stream().block->is_port) return true;
  // The others take an item as they make each request. One that is served late would end their requests.
  const Demand& demand = arbiter_.granted_request().demand();
  return demand.period != 0 && demand.next == arbiter_.grant.start &&
         arbiter_.grant.steady_period(demand) == demand.period;
}

bool DmaBulkTransfer::may_take_items() const {
  const Cycle competing = arbiter_.next_competing_request();
  if (competing <= arbiter_.grant.completion) return false;
  DmaGrant next = arbiter_.grant;
  Demand demand = arbiter_.granted_request().demand();
  next.skip(1, 0, demand);
  return next.start < competing && unnoticed_items() != 0;
}

u32 DmaBulkTransfer::exposed_bytes() const {
  const DmaTransfer& transfer = arbiter_.granted_stream().transfer;
  return items * transfer.peripheral.size + transfer.chunk;
}

bool DmaBulkTransfer::is_supplied() const {
  const DmaGrant& grant = arbiter_.grant;
  const DmaTransfer& transfer = arbiter_.granted_stream().transfer;
  const DmaRefill& refill = arbiter_.granted_stream().refill;
  const Demand& demand = arbiter_.granted_request().demand();
  if (demand.period == 0 || demand.period > max_period) return false;
  const u32 pace = grant.steady_period(demand);
  const bool rests =
      refill.idle_at(grant.completion) && (!refill.tight() || DmaRefill::keeps_up(transfer, pace, 0));
  return !arbiter_.starved() && (rests || refill.single_reads_keep_up(transfer, grant.start, pace));
}

[[gnu::noinline]] Cycle DmaBulkTransfer::plan(u32 limit, Cycle competing) {
  slots_.clear();
  return plan_items(limit, competing);
}

bool DmaBulkTransfer::absorbs(Cycle delay) const {
  const DmaGrant& grant = arbiter_.grant;
  const u32 fastest = grant.latency + grant.recovery;
  if (period <= fastest || delay + fastest >= Cycle{2} * period) return false;
  const u32 may_be_late = std::min(items, items_before_chunk(arbiter_.granted_stream().transfer, position()));
  return delay <= Cycle{may_be_late} * (period - fastest);
}

void DmaBulkTransfer::withdraw() {
  withdrawn_at_ = passed_items_;
  memory_port_.withdraw(arbiter_.grant.stream);
}

[[gnu::flatten]] Cycle DmaBulkTransfer::plan_undelivered(Cycle now) {
  slots_.clear();
  list_unreserved_slots();
  const Cycle completion = plan_items(items_before_event(), arbiter_.next_competing_request());
  memory_port_.reserve(arbiter_.grant.stream, slots_, now);
  return completion;
}

/// Those of the items that have passed since the reservation was withdrawn.
void DmaBulkTransfer::list_unreserved_slots() {
  const DmaTransfer& transfer = arbiter_.granted_stream().transfer;
  u32 left = passed_items_ - std::exchange(withdrawn_at_, std::nullopt).value_or(passed_items_);
  u32 at = position();
  for (auto run = passed_.rbegin(); left != 0; ++run) {
    for (u32 item = run->count; item != 0 && left != 0; --item, --left) {
      at -= transfer.peripheral.size;
      if (reads_memory(transfer, at)) slots_.push_back(single_slot(transfer, run->at(item - 1)));
    }
  }
  std::ranges::reverse(slots_);
}

Cycle DmaBulkTransfer::plan_items(u32 limit, Cycle competing) {
  DmaGrant last = arbiter_.grant;
  const DmaTransfer& transfer = arbiter_.granted_stream().transfer;
  Demand demand = arbiter_.granted_request().demand();
  u32 at = position();
  u32 steady = period = last.steady_period(demand);

  // After a delay, the first few items catch up with the clock.
  for (items = 0; steady == 0; ++items, at += transfer.peripheral.size) {
    if (reads_memory(transfer, at)) slots_.push_back(single_slot(transfer, last.completion));
    const Cycle completion = last.completion;
    last.skip(1, 0, demand);
    if (items == limit || last.start >= competing) return completion;
    steady = last.steady_period(demand);
  }

  Slots rest = single_slot(transfer, last.completion + Cycle{items_before_chunk(transfer, at)} * steady);
  rest.period = transfer.items_in(transfer.chunk) * steady;
  rest.count = transfer.chunks_in(transfer.total - transfer.memory_position(at) + transfer.chunk - 1);
  if (rest.count != 0) slots_.push_back(rest);
  u32 more = limit - items;
  if (competing != never)
    more = std::min<Cycle>(more, competing > last.start ? (competing - last.start - 1) / steady : 0);
  items += more;
  return last.completion + Cycle{more} * steady;
}

void DmaBulkTransfer::attach(BulkWriter& writer) {
  if (target != nullptr) target->bulk_writer = nullptr;
  target = nullptr;
  if (items == 0) return;
  const DmaStream& stream = arbiter_.granted_stream();
  offset_ = stream.transfer.peripheral.address - stream.block->base;
  target = stream.block->bulk_target;
  target->bulk_writer = &writer;
  target->bulk_request = &arbiter_.granted_request();
}

bool DmaBulkTransfer::may_pass_half(Cycle now) const {
  const DmaTransfer& transfer = arbiter_.granted_stream().transfer;
  if (2 * transfer.done >= transfer.total) return false;
  if (has_passed()) return true;
  const u32 before_half = transfer.items_in((transfer.total + 1) / 2 - transfer.done - 1);
  return arbiter_.grant.completion + Cycle{before_half} * period <= now;
}

[[gnu::flatten]] void DmaBulkTransfer::pass(Cycle now) {
  while (has_completed(now)) pass_run(now);
}

inline void DmaBulkTransfer::pass_run(Cycle now) {
  DmaGrant& grant = arbiter_.grant;
  Demand& demand = arbiter_.granted_request().demand();
  const u32 spacing = std::max(period, 1U);
  const auto elapsed = static_cast<u32>(now - grant.completion);
  const u32 count = period != 0 && elapsed >= period ? std::min(elapsed / period + 1, items) : 1;
  note_passed({grant.start, grant.completion, spacing, count});
  arbiter_.release_port(grant.completion + Cycle{count - 1} * spacing);
  grant.skip(count, spacing, demand);
  items -= count;
  period = grant.steady_period(demand);
}

/// A loop that polls often falls into step with the pixels, and spaces them evenly at a pace of its own.
inline void DmaBulkTransfer::note_passed(const Run& run) {
  passed_items_ += run.count;
  if (!passed_.empty()) {
    Run& latest = passed_.back();
    const Cycle spacing = run.completion - latest.at(latest.count - 1);
    const auto has_spacing = [&](const Run& one) { return one.count == 1 || one.spacing == spacing; };
    if (spacing <= max_period && has_spacing(latest) && has_spacing(run) &&
        run.completion - run.start == latest.completion - latest.start) {
      latest.spacing = spacing;
      latest.count += run.count;
      return;
    }
  }
  passed_.push_back(run);
}

void DmaBulkTransfer::deliver(const Context& context, Cycle until) {
  if (can_pass()) pass(until);
  if (has_passed()) move_passed(context);
  // Refills that are timed need a run at a time.
  while (has_completed(until)) {
    pass_run(until);
    move_passed(context);
  }
}

void DmaBulkTransfer::move_passed(const Context& context) {
  const unsigned index = arbiter_.grant.stream;
  DmaTransfer& transfer = arbiter_.granted_stream().transfer;
  const u32 size = transfer.peripheral.size;
  const u32 memory_before = transfer.memory_done;
  const Run* run = passed_.data();
  u32 sent = 0;  // Of that run.
  const auto send = [&](std::span<const u8> bytes) {
    for (u32 left = transfer.items_in(bytes.size()); left != 0;) {
      if (sent == run->count) {
        ++run;
        sent = 0;
      }
      const u32 count = std::min(run->count - sent, left);
      target->write_run(offset_, size, run->at(sent), run->spacing,
                        bytes.last(left * size).first(count * size));
      sent += count;
      left -= count;
    }
  };
  transfer.move_items(passed_items_, ports_.memory.dma_view(transfer.memory.address), send);
  memory_port_.time_refill(index, memory_before, run->at(run->count - 1), run->spacing);
  for (const auto& [start, completion, spacing, count] : passed_) {
    context.dma_observers.notify(context.replaying, &DmaObserver::requests_served, ports_.stream_id(index),
                                 start, completion, spacing, count);
  }
  drop_passed();
}

BulkWriter::Item DmaBulkTransfer::latest_item(Cycle until) const {
  const DmaTransfer& transfer = arbiter_.granted_stream().transfer;
  const u32 size = transfer.peripheral.size;
  const u32 passed = std::min(static_cast<u32>(until - arbiter_.grant.completion) / period, items - 1);
  return {static_cast<u16>(offset_), static_cast<u16>(size),
          transfer.item_at(transfer.done + passed * size, ports_.memory.dma_view(transfer.memory.address))};
}

bool DmaBulkTransfer::is_possible() const {
  if (items == 0) return true;
  return arbiter_.has_grant() && is_simple(arbiter_.granted_stream()) &&
         items < arbiter_.granted_stream().transfer.items_left();
}

}  // namespace beamsim::stm32f4
