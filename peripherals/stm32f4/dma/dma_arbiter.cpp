#include "peripherals/stm32f4/dma/dma_arbiter.hpp"

#include "base/set_bits.hpp"
#include "peripherals/core/archive.hpp"

namespace beamsim::stm32f4 {

using namespace dma;

DmaArbiter::DmaArbiter(DmaStreams& streams, const DmaPorts& ports) : streams_(streams), ports_(ports) {
  always_.demand() = {.next = 0, .period = 1};
}

void DmaArbiter::connect(DmaStream& stream) {
  stream.requests = stream.channels[stream.setting(SxCR["CHSEL"])];
  if (stream.copies()) stream.requests = copy_requests_;
  stream.block = ports_.bus.find(stream.transfer.peripheral.address);
}

/// The request that can start first gets the port; among those, the higher priority, then the lower stream.
[[gnu::flatten]] void DmaArbiter::choose(Cycle earliest) {
  Cycle first = never;
  unsigned chosen = no_stream;
  DmaRequest* const* line = nullptr;
  for (const unsigned index : SetBits{clocked ? enabled : 0}) {
    const DmaStream& stream = streams_[index];
    Cycle ready = std::max(earliest, stream.ready);
    if (stream.refill.is_reading()) [[unlikely]]
      ready = std::max(ready, stream.refill.arrival(stream.transfer));
    if (ready > first || stream.transfer.total == 0) continue;
    for (DmaRequest* const& request : stream.requests) {
      const Cycle start = std::max(request->demand().due(), ready);
      if (start > first || start == never) continue;
      if (start == first && stream.setting(SxCR["PL"]) <= streams_[chosen].setting(SxCR["PL"])) continue;
      first = start;
      chosen = index;
      line = &request;
    }
  }
  if (line == nullptr) {
    grant = {.start = never};
    return;
  }
  granted_stream_ = &streams_[chosen];
  granted_request_ = *line;
  grant.stream = chosen;
  grant.request = line - granted_stream_->requests.data();
  grant.start = first;
  time_grant();
}

void DmaArbiter::find_path(DmaStream& stream) const {
  const DmaTransfer& transfer = stream.transfer;
  const Bus bus = PeripheralBus::bus_at(transfer.peripheral.address).value_or(Bus::ahb2);
  const bool bridged = bus >= Bus::apb1;
  // Each controller has a path of its own to one bridge. The other bridge is behind the AHB1 port.
  const bool own_bridge = bus == (ports_.unrestricted ? Bus::apb2 : Bus::apb1) && !stream.copies();
  DmaPath& path = stream.path;
  path = {.bus = bus,
          .uses_ahb1 = bus == Bus::ahb1 || (bridged && !own_bridge),
          .setup = DmaRefill::setup_cycles + (bridged && !own_bridge ? 1 : 0)};

  if (stream.copies()) {
    const u32 written = transfer.peripheral.size * transfer.peripheral.beats;
    const u32 read = transfer.memory.size * transfer.memory.beats;
    // The next read overlaps this write, unless it needs the whole FIFO. A timed refill accounts for that.
    if (read == DmaTransfer::fifo_size && written == read && !stream.refill.timed()) {
      path.recovery = DmaRefill::setup_cycles + transfer.memory.beats;
    } else {
      path.reading = (written >> std::countr_zero(read)) * DmaRefill::access_cycles;
    }
  } else {
    // Without the FIFO, the two ports cannot overlap. A timed refill accounts for that by itself.
    const bool overlaps = transfer.capacity == DmaTransfer::fifo_size || stream.refill.timed();
    path.recovery = overlaps ? DmaRefill::handshake_cycles : DmaRefill::access_cycles;
  }
}

inline void DmaArbiter::time_grant() {
  const DmaPath& path = granted_stream().path;
  grant.uses_ahb1 = path.uses_ahb1;
  grant.latency =
      path.setup + granted_items() * (path.bus >= Bus::apb1 ? 2 * ports_.bus.divider(path.bus) : 1);
  grant.completion = std::max(grant.start + grant.latency, path.uses_ahb1 ? ahb1.free_from : 0);
  grant.recovery = std::max(grant.latency + path.recovery, path.reading) - grant.latency;
}

u32 DmaArbiter::granted_burst() const {
  const DmaTransfer& transfer = granted_stream().transfer;
  const bool single = granted_request().size() == DmaRequest::Size::single;
  return single ? 1 : std::min(transfer.peripheral.beats, transfer.items_left());
}

bool DmaArbiter::waited_for_memory() const {
  const DmaStream& stream = granted_stream();
  if (stream.refill.arrival(stream.transfer) != grant.start) return false;
  const Demand& demand = granted_request().demand();
  if (granted_request().is_level) return stream.ready < grant.start;
  return stream.ready < grant.start &&
         (demand.latched ? demand.latest_pulse != grant.start : demand.next < grant.start);
}

UnderrunHarm DmaArbiter::harm_of_starving() const {
  const Demand& demand = granted_request().demand();
  const Cycle asked = demand.latched ? demand.latest_pulse : demand.next;
  const Cycle waited = grant.start - std::min(grant.start, std::max(asked, granted_stream().ready));
  if (asked + demand.period <= grant.start || granted_request().is_level) return UnderrunHarm::lost_request;
  return 2 * waited >= demand.period ? UnderrunHarm::late_pixel : UnderrunHarm::none;
}

Cycle DmaArbiter::next_competing_request() const {
  Cycle due = never;
  for (const unsigned index : SetBits{enabled}) {
    for (DmaRequest* request : streams_[index].requests) {
      if (index != grant.stream || request != &granted_request())
        due = std::min(due, request->demand().due());
    }
  }
  return due;
}

bool DmaArbiter::restore_grant() {
  DmaStream& stream = streams_[grant.stream];
  if (!bit(enabled, grant.stream) || stream.transfer.total == 0 || grant.request >= stream.requests.size())
    return false;
  granted_stream_ = &stream;
  granted_request_ = stream.requests[grant.request];
  return grant.latency - 1 < UINT16_MAX && grant.recovery <= UINT16_MAX && grant.completion < never / 2;
}

void DmaArbiter::serialize(Archive& archive) {
  archive(always_, enabled, clocked, ahb1.granted, grant.stream, grant.request, grant.start, grant.completion,
          grant.latency, grant.recovery, grant.uses_ahb1);
  archive.require(grant.stream <= no_stream && enabled >> stream_count == 0, "a DMA stream");
  archive.require(always_.demand().period == 1 && has_grant() == ahb1.granted, "a DMA grant");
}

}  // namespace beamsim::stm32f4
