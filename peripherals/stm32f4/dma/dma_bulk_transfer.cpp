#include "peripherals/stm32f4/dma/dma_bulk_transfer.hpp"

namespace beamsim::stm32f4 {
namespace {

constexpr Cycle max_period = 0xFFFF;  // So that the length of a bulk transfer fits in 32 bits.

/// How many items come before the next one that makes the memory port move, counting from `items` ahead.
u32 items_before_chunk(const DmaTransfer& transfer, u32 items) {
  const u32 size = transfer.peripheral.size;
  return transfer.items_in(transfer.chunk - transfer.into_chunk(transfer.done + items * size)) - 1;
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
  const bool stops_half_way = stream.setting(dma::SxCR["HTIE"]) != 0 && 2 * transfer.done < transfer.total;
  const u32 end = stops_half_way ? (transfer.total + 1) / 2 : transfer.total;
  return transfer.items_in(end - transfer.done - 1);
}

bool DmaBulkTransfer::has_pace() const {
  if (arbiter_.granted_stream().block->is_port) return true;
  // The others take an item as they make each request. One that is served late would end their requests.
  const Demand& demand = arbiter_.granted_request().demand();
  return demand.period != 0 && demand.next == arbiter_.grant.start &&
         arbiter_.grant.steady_period(demand) == demand.period;
}

u32 DmaBulkTransfer::exposed_bytes() const {
  const DmaStream& stream = arbiter_.granted_stream();
  const DmaTransfer& transfer = stream.transfer;
  // Any store to pixels may be a hazard. But firmware is meant to fill the other half of a ring of sound.
  return stream.block->is_port ? transfer.total : items * transfer.peripheral.size + transfer.chunk;
}

[[gnu::noinline]] Cycle DmaBulkTransfer::plan(u32 limit, Cycle competing, Slots& slots) {
  DmaGrant last = arbiter_.grant;
  const DmaTransfer& transfer = arbiter_.granted_stream().transfer;
  Demand demand = arbiter_.granted_request().demand();
  if (demand.period == 0 || demand.period > max_period) return last.completion;
  // Memory must be in time for every item.
  const DmaRefill& refill = arbiter_.granted_stream().refill;
  const u32 pace = last.steady_period(demand);
  const bool rests =
      refill.idle_at(last.completion) && (!refill.tight() || DmaRefill::keeps_up(transfer, pace, 0));
  if (arbiter_.starved() || !(rests || refill.single_reads_keep_up(transfer, last.start, pace)))
    return last.completion;

  // After a delay, the first few items catch up with the clock. Memory is reserved at even intervals only,
  // so the transfer must end where one of those items would read it.
  period = pace;
  u32 steady = period;
  for (; steady == 0; steady = last.steady_period(demand)) {
    DmaGrant next = last;
    next.skip(1, 0, demand);
    if (items == limit || items_before_chunk(transfer, items) == 0 || next.start >= competing) break;
    last = next;
    ++items;
  }

  const u32 before_chunk = items_before_chunk(transfer, items);
  const u32 chunks_left = transfer.chunks_in(transfer.total - transfer.memory_done + transfer.chunk - 1);
  slots.first = last.completion + Cycle{before_chunk} * steady;
  if (steady == 0) {
    slots.count = before_chunk == 0 ? std::min(chunks_left, 1U) : 0;
    return last.completion;
  }
  slots.period = transfer.items_in(transfer.chunk) * steady;
  slots.count = chunks_left;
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
  const u32 before_half = transfer.items_in((transfer.total + 1) / 2 - transfer.done - 1);
  return arbiter_.grant.completion + Cycle{before_half} * period <= now;
}

void DmaBulkTransfer::deliver(const Context& context) {
  const Cycle now = context.now();
  DmaGrant& grant = arbiter_.grant;
  DmaTransfer& transfer = arbiter_.granted_stream().transfer;
  Demand& demand = arbiter_.granted_request().demand();
  const std::span<const u8> source = ports_.memory.dma_view(transfer.memory.address);
  while (is_due(now)) {
    const u32 spacing = std::max(period, 1U);
    const auto elapsed = static_cast<u32>(now - grant.completion);
    const u32 count = period != 0 && elapsed >= period ? std::min(elapsed / period + 1, items) : 1;
    const u32 memory_before = transfer.memory_done;
    const u32 size = transfer.peripheral.size;
    Cycle time = grant.completion;
    transfer.move_items(count, source, [&](std::span<const u8> bytes) {
      target->write_run(offset_, size, time, spacing, bytes);
      time += Cycle{transfer.items_in(bytes.size())} * spacing;
    });
    arbiter_.release_port(time - spacing);
    memory_port_.time_refill(grant.stream, memory_before, time - spacing, spacing);
    context.dma_observers.notify(context.replaying, &DmaObserver::requests_served,
                                 ports_.stream_id(grant.stream), grant.start, grant.completion, spacing,
                                 count);
    grant.skip(count, spacing, demand);
    items -= count;
    period = grant.steady_period(demand);
  }
}

BulkWriter::Item DmaBulkTransfer::latest_item(Cycle now) const {
  const DmaTransfer& transfer = arbiter_.granted_stream().transfer;
  const u32 size = transfer.peripheral.size;
  const u32 passed = std::min(static_cast<u32>(now - arbiter_.grant.completion) / period, items - 1);
  return {static_cast<u16>(offset_), static_cast<u16>(size),
          transfer.item_at(transfer.done + passed * size, ports_.memory.dma_view(transfer.memory.address))};
}

bool DmaBulkTransfer::is_possible() const {
  if (items == 0) return true;
  return arbiter_.has_grant() && is_simple(arbiter_.granted_stream()) &&
         items < arbiter_.granted_stream().transfer.items_left();
}

}  // namespace beamsim::stm32f4
