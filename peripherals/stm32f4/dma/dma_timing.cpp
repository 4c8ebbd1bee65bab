// When DMA items move: arbitration, the latencies of AN4031, and runs.
#include <fmt/core.h>

#include <utility>

#include "base/set_bits.hpp"
#include "peripherals/stm32f4/dac.hpp"
#include "peripherals/stm32f4/dma/dma.hpp"

namespace beamsim::stm32f4 {

using namespace dma;

namespace {

constexpr u32 access_cycles = DmaRefill::access_cycles;
constexpr Cycle longest_run_period = 0xFFFF;  // So that a run's length fits in 32 bits.

/// How many items come before the next one that makes the far side move, counting from `items` ahead.
u32 items_before_chunk(const DmaTransfer& transfer, u32 items) {
  return (transfer.chunk - (transfer.done + items * transfer.paced.size) % transfer.chunk) /
             transfer.paced.size -
         1;
}

}  // namespace

u32 Dma::Grant::steady_period(const Demand& demand) const {
  if (landing != start + latency || demand.period == 0) return 0;
  const u32 fastest = latency + rest;
  if (demand.period <= fastest) return demand.next <= start + fastest ? fastest : 0;
  return demand.next == start && demand.latest_pulse <= start ? static_cast<u32>(demand.period) : 0;
}

void Dma::Grant::skip(u32 items, u32 period, Demand& demand) {
  const Cycle passed = Cycle{items - 1} * period;
  demand.grant(start + passed);
  start = std::max(landing + passed + rest, demand.due());
  landing = start + latency;
}

std::span<DmaRequest* const> Dma::requests(unsigned index) const {
  if (copies(index)) return copy_requests_;
  return streams_[index].channels[get(SxCR["CHSEL"], index)];
}

u32 Dma::granted_items() const {
  const DmaTransfer& transfer = streams_[grant_.stream].transfer;
  const bool single = transfer.paced.beats == 1 || granted_request().size() == DmaRequest::Size::single;
  return single ? 1 : std::min(transfer.paced.beats, transfer.items_left());
}

void Dma::arbitrate() {
  if (busy_) return;
  settle();
  if (!under_way()) choose(now());
  plan();
}

/// The request that can start first gets the port; among those, the higher priority, then the lower stream.
void Dma::choose(Cycle earliest) {
  grant_ = {.start = never};
  for (const unsigned index : SetBits{clocked_ ? enabled_ : 0}) {
    const Stream& stream = streams_[index];
    if (stream.transfer.total == 0) continue;
    const Cycle ready = std::max({earliest, stream.ready, stream.refill.arrival(stream.transfer)});
    const std::span<DmaRequest* const> lines = requests(index);
    for (unsigned line = 0; line < lines.size(); ++line) {
      const Cycle start = std::max(ready, lines[line]->demand().due());
      if (start < grant_.start || (start == grant_.start && start != never &&
                                   get(SxCR["PL"], index) > get(SxCR["PL"], grant_.stream))) {
        grant_ = {static_cast<u8>(index), static_cast<u8>(line), start};
      }
    }
  }
  if (grant_.stream != nobody) time_grant();
}

void Dma::time_grant() {
  const DmaTransfer& transfer = streams_[grant_.stream].transfer;
  const std::optional<Bus> bus = PeripheralBus::bus_at(transfer.paced.address);
  const bool bridged = bus >= Bus::apb1;
  // Each controller has a path of its own to one bridge. The other bridge is behind the AHB1 port.
  const bool own_bridge = bus == (ports_.unrestricted ? Bus::apb2 : Bus::apb1) && !copies(grant_.stream);
  grant_.uses_ahb1 = bus == Bus::ahb1 || (bridged && !own_bridge);
  grant_.latency = DmaRefill::setup_cycles + (bridged && !own_bridge ? 1 : 0) +
                   granted_items() * (bridged ? 2 * ports_.bus.divider(*bus) : 1);
  grant_.landing = std::max(grant_.start + grant_.latency, grant_.uses_ahb1 ? ahb1_free_ : 0);

  if (copies(grant_.stream)) {
    const u32 reads = transfer.paced.size * transfer.paced.beats / (transfer.far.size * transfer.far.beats);
    grant_.rest = std::max(reads * access_cycles, grant_.latency) - grant_.latency;
  } else {
    // Without the FIFO, the two ports cannot overlap. A timed refill sees to that itself.
    const bool overlaps =
        transfer.capacity == DmaTransfer::fifo_size || streams_[grant_.stream].refill.timed();
    grant_.rest = overlaps ? DmaRefill::handshake_cycles : access_cycles;
  }
}

/// Whether the granted request had to wait for its item to come from memory.
bool Dma::starved() const {
  const Stream& stream = streams_[grant_.stream];
  if (stream.refill.arrival(stream.transfer) != grant_.start) return false;
  const Demand& demand = granted_request().demand();
  return stream.ready < grant_.start &&
         (demand.latched ? demand.latest_pulse != grant_.start : demand.next < grant_.start);
}

void Dma::report_pace(Cycle period) {
  Stream& stream = streams_[grant_.stream];
  if (std::exchange(stream.outpaced, true)) return;
  context().findings.hazard_from(
      stream.origin, "dma-too-slow",
      fmt::format(
          "{} stream {} is asked for an item every {} cycles but needs {}, so requests are lost and the "
          "pixels come out too wide: slow the timer down",
          name(), grant_.stream, period, DmaRefill::fastest_period));
}

/// Sets the event, and tells the memory what the far side will do until then.
void Dma::plan() {
  if (grant_.stream == nobody && !scheduled_) return;
  run_.items = 0;
  scheduled_ = grant_.stream != nobody;
  Grant last = grant_;
  Slots slots{.count = 0};
  u32 watched = 0;
  bool quiet = false;
  if (scheduled_) {
    const DmaTransfer& transfer = streams_[grant_.stream].transfer;
    const Block* block = ports_.bus.find(transfer.paced.address);
    const u32 limit = block != nullptr && runs_ ? unnoticed_items(*block) : 0;
    const Cycle rival = limit != 0 ? rival_due() : 0;
    const Demand& demand = granted_request().demand();
    if (demand.period != 0 && demand.period < DmaRefill::fastest_period && checks_pace_ &&
        streams_[grant_.stream].refill.timed()) {
      report_pace(demand.period);
    }
    slots = {.first = grant_.landing, .length = transfer.chunk / transfer.far.size};
    if (transfer.far_position(transfer.done + granted_items() * transfer.paced.size) <= transfer.far_done) {
      slots.count = 0;
    }

    if (limit != 0 && block->role == Block::Role::port) {
      plan_run(limit, rival, last, slots);
      if (run_.items != 0) watched = transfer.total;
    } else if (rival == never && demand.period == 0 && demand.latest_pulse <= grant_.start) {
      // Nothing follows from a lone item to the DAC, as long as it reads memory before any later store.
      quiet = true;
      watched = transfer.chunk;
    }
  }
  attach_run();
  book(grant_.stream, slots);
  watch(grant_.stream, watched);
  scheduler().schedule(landing_event_, scheduled_ ? last.landing : never, quiet);
}

bool Dma::is_plain(const DmaTransfer& transfer) const {
  return transfer.outbound && transfer.paced.step == 0 && transfer.paced.beats == 1 &&
         transfer.reads_plainly() && ports_.memory.dma_view(transfer.far.address).size() >= transfer.total;
}

/// How many items the granted stream can send from memory before one that the CPU may notice.
u32 Dma::unnoticed_items(const Block& block) const {
  const DmaTransfer& transfer = streams_[grant_.stream].transfer;
  if (block.role == Block::Role::other || !block.clocked || streams_[grant_.stream].stopping ||
      (block.bus != Bus::apb1 && !ports_.unrestricted)) {
    return 0;
  }
  if (!is_plain(transfer)) return 0;
  const u32 offset = transfer.paced.address - block.base;
  if (block.role == Block::Role::port ? !static_cast<const Gpio*>(block.device)->takes_runs(offset)
                                      : !Dac::holds_data(offset)) {
    return 0;
  }
  const bool stops_half_way = get(SxCR["HTIE"], grant_.stream) != 0 && 2 * transfer.done < transfer.total;
  const u32 end = stops_half_way ? (transfer.total + 1) / 2 : transfer.total;
  return (end - transfer.done - 1) / transfer.paced.size;
}

/// When a request other than the granted one first wants the port.
Cycle Dma::rival_due() const {
  Cycle due = never;
  for (const unsigned index : SetBits{enabled_}) {
    for (DmaRequest* request : requests(index)) {
      if (index != grant_.stream || request != &granted_request())
        due = std::min(due, request->demand().due());
    }
  }
  return due;
}

/// Extends the run as far as it can go. `last` becomes the grant that follows it.
void Dma::plan_run(u32 limit, Cycle rival, Grant& last, Slots& slots) {
  const DmaTransfer& transfer = streams_[grant_.stream].transfer;
  Demand demand = granted_request().demand();
  if (demand.period == 0 || demand.period > longest_run_period) return;
  // Memory must be in time for every item of a run.
  const DmaRefill& refill = streams_[grant_.stream].refill;
  if (!refill.idle_at(last.landing) || starved()) return;
  if (refill.tight() && !DmaRefill::keeps_up(transfer, last.steady_period(demand), 0)) return;

  // After a delay, the first few items catch up with the clock. Memory is booked at even intervals only, so
  // the run must end where one of those would read it.
  u32 period = run_.period = last.steady_period(demand);
  for (; period == 0; period = last.steady_period(demand)) {
    Grant next = last;
    next.skip(1, 0, demand);
    if (run_.items == limit || items_before_chunk(transfer, run_.items) == 0 || next.start >= rival) break;
    last = next;
    ++run_.items;
  }

  const u32 before_chunk = items_before_chunk(transfer, run_.items);
  const u32 chunks_left = (transfer.total - transfer.far_done + transfer.chunk - 1) / transfer.chunk;
  slots.first = last.landing + Cycle{before_chunk} * period;
  if (period == 0) {
    slots.count = before_chunk == 0 ? std::min(chunks_left, 1U) : 0;
    return;
  }
  slots.period = transfer.chunk / transfer.paced.size * period;
  slots.count = chunks_left;
  u32 items = limit - run_.items;
  if (rival != never)
    items = std::min<Cycle>(items, rival > last.start ? (rival - last.start - 1) / period : 0);
  last.landing += Cycle{items} * period;
  run_.items += items;
}

/// Lets the port know that it may be behind.
void Dma::attach_run() {
  if (run_.port != nullptr) run_.port->feeder = nullptr;
  run_.port = nullptr;
  if (run_.items == 0) return;
  const u32 address = streams_[grant_.stream].transfer.paced.address;
  const Block* block = ports_.bus.find(address);
  run_.port = static_cast<Gpio*>(block->device);
  run_.offset = address - block->base;
  run_.port->feeder = this;
}

void Dma::book(unsigned index, const Slots& slots) {
  if (last_booked_ > now() && (booked_stream_ != index || slots.count == 0)) {
    ports_.memory.reserve(first_stream_id_ + booked_stream_, 0, {.count = 0});
    last_booked_ = 0;
  }
  if (slots.count == 0) return;
  const DmaTransfer& transfer = streams_[index].transfer;
  booked_stream_ = index;
  last_booked_ = slots.first + Cycle{slots.count - 1} * slots.period;
  ports_.memory.reserve(first_stream_id_ + index, transfer.far.address_at(transfer.far_done), slots);
}

void Dma::book_first_fill(unsigned index) {
  const DmaTransfer& transfer = streams_[index].transfer;
  ports_.memory.reserve(first_stream_id_ + index, transfer.far.address,
                        {.first = now(), .length = transfer.far_done / transfer.far.size});
}

/// Watches at most `bytes` of what the stream has yet to read.
void Dma::watch(unsigned index, u32 bytes) {
  if (watching_stream_ != nobody && (bytes == 0 || watching_stream_ != index)) {
    ports_.memory.watch(first_stream_id_ + watching_stream_, 0, 0);
  }
  watching_stream_ = bytes != 0 ? index : nobody;
  if (bytes == 0) return;
  const DmaTransfer& transfer = streams_[index].transfer;
  ports_.memory.watch(first_stream_id_ + index, transfer.far.address + transfer.far_done,
                      std::min(bytes, transfer.total - transfer.far_done));
}

bool Dma::feeds_port(unsigned index) const {
  const DmaTransfer& transfer = streams_[index].transfer;
  const Block* block = ports_.bus.find(transfer.paced.address);
  return bit(enabled_, index) && transfer.outbound && transfer.far.step != 0 && block != nullptr &&
         block->role == Block::Role::port;
}

/// A line's pixels are armed well before their timer runs. Nothing needs catching up until then, but a store
/// to them is a hazard already.
void Dma::watch_until_paced(unsigned index) {
  if (runs_ && watching_stream_ == nobody && feeds_port(index)) watch(index, streams_[index].transfer.total);
}

void Dma::before_watched_store(u32 address) {
  settle();
  if (busy_ || watching_stream_ == nobody) return;
  const DmaTransfer& transfer = streams_[watching_stream_].transfer;
  if (run_.port != nullptr) watch(watching_stream_, transfer.total);
  if (address - transfer.far.address >= transfer.far_done && feeds_port(watching_stream_)) {
    context().findings.hazard("pixel-race",
                              "a store changed pixels that DMA had still to send: draw into the other line "
                              "buffer, and stay within its width",
                              address);
  }
}

void Dma::watch_locks(unsigned index) {
  const Stream& stream = streams_[index];
  ports_.memory.watch_locks(first_stream_id_ + index, stream.transfer.far.address,
                            stream.refill.exposed_until());
}

void Dma::memory_locked(unsigned index, unsigned cycles) {
  settle();
  streams_[index].refill.lock(now(), cycles);
  watch_locks(index);
  arbitrate();
}

/// Times the latest refill that items have caused. They came `period` apart, the last one at `landing`.
void Dma::follow_refill(unsigned index, u32 far_before, Cycle landing, u32 period) {
  Stream& stream = streams_[index];
  const DmaTransfer& transfer = stream.transfer;
  if (transfer.far_done == far_before || stream.refill.exposed_until() == 0) return;
  const u32 skipped = (transfer.far_done - far_before - 1) / transfer.chunk * transfer.chunk;
  const u32 from = far_before + skipped;
  const u32 items_since = (transfer.done + transfer.capacity - transfer.chunk - from) / transfer.paced.size;
  stream.refill.ask(transfer, from, landing - Cycle{items_since} * period);
  // A watch that has run out is left alone, so that the memory's state does not depend on who settled a run.
  if (stream.refill.exposed_until() != 0) watch_locks(index);
}

void Dma::settle_run() {
  if (busy_) return;  // A listener is asking for what it is being given.
  busy_ = true;
  DmaTransfer& transfer = streams_[grant_.stream].transfer;
  Demand& demand = granted_request().demand();
  const std::span<const u8> source = ports_.memory.dma_view(transfer.far.address);
  const u32 done_before = transfer.done;
  while (run_.items != 0 && grant_.landing <= now()) {
    const u32 period = std::max(run_.period, 1U);
    const u32 landed = run_.period != 0 ? static_cast<u32>(now() - grant_.landing) / period + 1 : 1;
    const u32 items = std::min(landed, run_.items);
    const u32 far_before = transfer.far_done;
    Cycle time = grant_.landing;
    transfer.move_items(items, source, [&](std::span<const u8> bytes) {
      run_.port->write_run(run_.offset, transfer.paced.size, time, period, bytes);
      time += static_cast<u32>(bytes.size()) / transfer.paced.size * Cycle{period};
    });
    release_port(time - period);
    follow_refill(grant_.stream, far_before, time - period, period);
    if (observer_ != nullptr) {
      observer_->requests_served(first_stream_id_ + grant_.stream, grant_.start, grant_.landing, period,
                                 items);
    }
    grant_.skip(items, period, demand);
    run_.items -= items;
    run_.period = grant_.steady_period(demand);
  }
  count_items(grant_.stream, done_before);
  busy_ = false;
}

Gpio::Item Dma::latest_item() {
  if (run_.period == 0) settle();
  if (run_.items == 0 || grant_.landing > now() || busy_) return {};
  const DmaTransfer& transfer = streams_[grant_.stream].transfer;
  const u32 passed = std::min(static_cast<u32>(now() - grant_.landing) / run_.period, run_.items - 1);
  return {static_cast<u16>(run_.offset), static_cast<u16>(transfer.paced.size),
          transfer.item_at(transfer.done + passed * transfer.paced.size,
                           ports_.memory.dma_view(transfer.far.address))};
}

void Dma::release_port(Cycle landing) {
  streams_[grant_.stream].ready = landing + grant_.rest;
  if (grant_.uses_ahb1) ahb1_used_ = landing;
}

void Dma::land() {
  settle();
  run_.items = 0;  // It is already, unless a state was made by hand.
  busy_ = true;
  const Grant grant = grant_;
  const u32 items = granted_items();
  DmaRequest& request = granted_request();
  if (starved()) underrun(grant.stream);
  if (observer_ != nullptr)
    observer_->requests_served(first_stream_id_ + grant.stream, grant.start, now(), 0, 1);
  release_port(now());
  grant_.stream = nobody;
  move_items(grant.stream, items, request.last());
  request.acknowledge(grant.start);
  // A stream that was waiting won the arbitration during this item's last cycle (AN4031, 2.2.3).
  if ((enabled_ & ~(1U << grant.stream)) != 0) choose(now() - 1);
  conclude();
}

unsigned Dma::contend_for_ahb1(unsigned extra) {
  settle();
  const unsigned wait = take_ahb1(extra);
  if (grant_.stream != nobody && grant_.uses_ahb1 && grant_.landing < ahb1_free_) {
    grant_.landing = ahb1_free_;
    plan();
  }
  return wait;
}

}  // namespace beamsim::stm32f4
