#pragma once

#include "peripherals/core/matrix_port.hpp"
#include "peripherals/stm32f4/dma/dma_stream.hpp"

namespace beamsim::stm32f4 {

/// The request that has the peripheral port, or will get it unless things change before `start`.
struct DmaGrant {
  u8 stream = dma::no_stream;
  u8 request = 0;
  Cycle start = 0;
  Cycle completion = 0;  ///< When its item is read or written.
  u32 latency = 0;
  u32 recovery = 0;  ///< The least time from a completion to the stream's next grant.
  bool uses_ahb1 = false;

  /// The distance between all completions from this one on, or 0 if they are not evenly spaced.
  u32 steady_period(const Demand& demand) const {
    if (completion != start + latency || demand.period == 0) return 0;
    const u32 fastest = latency + recovery;
    if (demand.period <= fastest) return demand.next <= start + fastest ? fastest : 0;
    return demand.next == start && demand.latest_pulse <= start ? static_cast<u32>(demand.period) : 0;
  }

  /// Becomes the same stream's grant `items` later. More than one item needs a steady period.
  void skip(u32 items, u32 period, Demand& demand) {
    const Cycle passed = Cycle{items - 1} * period;
    if (demand.period == period) demand.next += passed;  // It spares a division.
    demand.grant(start + passed);
    start = std::max(completion + passed + recovery, demand.due());
    completion = start + latency;
  }
};

/// Decides which request gets a DMA controller's peripheral port next, and when its item completes. The
/// latencies are those of ST's application note AN4031.
class DmaArbiter : NonCopyable {
 public:
  DmaArbiter(DmaStreams& streams, const DmaPorts& ports);

  /// Call it when a stream has been given its transfer.
  void connect(DmaStream& stream);
  /// Call it once the stream's FIFO and refill are set up too.
  void find_path(DmaStream& stream) const;
  /// Replaces the grant with the best request that can start at `earliest` or later.
  void choose(Cycle earliest);
  /// The granted item has completed at `time`.
  void release_port(Cycle time) {
    granted_stream().ready = time + grant.recovery;
    if (grant.uses_ahb1) ahb1.last_dma_use = time;
  }

  bool has_grant() const { return grant.stream != dma::no_stream; }
  /// A grant that has begun is carried through, whatever becomes of its request.
  bool under_way(Cycle now) const { return has_grant() && grant.start < now && clocked; }

  // These need a grant.
  DmaStream& granted_stream() const { return *granted_stream_; }
  DmaRequest& granted_request() const { return *granted_request_; }
  u32 granted_items() const { return granted_stream().transfer.peripheral.beats == 1 ? 1 : granted_burst(); }
  /// Whether the granted request had to wait for its item to come from memory.
  bool starved() const { return granted_stream().refill.is_reading() && waited_for_memory(); }
  UnderrunHarm harm_of_starving() const;
  /// When a request other than the granted one first wants the port.
  Cycle next_competing_request() const;
  /// Takes up a loaded grant. False unless `choose` can have made it.
  bool restore_grant();

  void serialize(Archive& archive);

  u32 enabled = 0;  ///< A bit for each stream.
  bool clocked = false;
  DmaGrant grant;
  MatrixPort ahb1;  ///< It counts as `granted` while the controller's event is set for a completion.

 private:
  u32 granted_burst() const;
  bool waited_for_memory() const;
  void time_grant();

  DmaStreams& streams_;
  const DmaPorts& ports_;
  DmaStream* granted_stream_ = nullptr;
  DmaRequest* granted_request_ = nullptr;
  DmaRequest always_;  ///< A memory-to-memory stream needs no request, so it is given one in every cycle.
  std::array<DmaRequest*, 1> copy_requests_{&always_};
};

}  // namespace beamsim::stm32f4
