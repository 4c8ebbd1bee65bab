#pragma once

#include <bitset>

#include "peripherals/core/late_memory.hpp"
#include "peripherals/stm32f4/dma/dma_forecast.hpp"

namespace beamsim::stm32f4 {

class Gpio;

/// The turns of a forecast, which the CPU runs ahead of: copies, and streams to or from ports or to the CRC
/// unit, however they compete. Like a bulk transfer, this changes the speed of the simulation and nothing
/// else.
class DmaLateTurns : NonCopyable {
 public:
  DmaLateTurns(DmaArbiter& arbiter, DmaStreams& streams, const DmaBulkTransfer& bulk, DmaPorts& ports)
      : arbiter_(arbiter), streams_(streams), ports_(ports), forecast_(arbiter, streams, bulk) {}

  /// Fewer would not pay for a lag.
  static constexpr u32 min_turns = 14;
  /// Returns how many turns can be foreseen.
  u32 look_ahead(Cycle now) {
    forecast_.make(now);
    return forecast_.count();
  }
  /// Claims the memories for as many of those as can be late. False if those are too few.
  bool begin(Cycle now, LateMemory& memory, BulkWriter& controller);
  /// When the last of them is complete.
  Cycle end() const { return forecast_.turn(forecast_.count() - 1).grant.completion; }

  bool uses_ahb1() const { return uses_ahb1_; }
  /// The times must not go back, nor beyond the end of the lag. It keeps its place among the rounds, because
  /// firmware that polls asks in nearly every round, and dividing is slow.
  bool uses_ahb1_at(Cycle time) {
    while (time - ahb1_origin_ > known_cycles_) ahb1_origin_ += forecast_.period();
    return ahb1_cycles_[time - ahb1_origin_];
  }
  /// Where the stream would be by then.
  u32 position_at(unsigned stream, Cycle time) const;
  /// A bit for each stream that has passed the middle of its buffer by then. No other flag is set meanwhile.
  u32 past_half(Cycle time) const;

  struct Skipped {
    Cycle until;
    u32 turns;
  };
  /// Ends the claim, and goes through most of the turns at once. It leaves the last few before `now` to be
  /// served one by one, which renews the reservations. `moved` gets each stream that has moved, and where it
  /// was before.
  Skipped skip_towards(Cycle now, const std::function<void(unsigned stream, u32 done_before)>& moved);

 private:
  /// What one of a stream's two ports reaches: memory, or a register on AHB1.
  struct End {
    LateMemory::Use use;
    BulkTarget* device = nullptr;
    Gpio* port = nullptr;  ///< The device, if it is one.
  };
  /// A stream that has turns.
  struct Share {
    unsigned stream = 0;
    End peripheral;
    End memory;
    Cycle half_way = never;
  };

  bool find_shares();
  u32 reach(End& end, const DmaTransfer::PortSetup& setup, u32 position) const;
  bool claim_memory();
  void use(End& end, const DmaTransfer::PortSetup& setup, u32 bytes);
  bool are_independent() const;
  void add_reservations(const Share& share);
  void attach_devices(BulkWriter* controller);
  void find_half_way(Share& share) const;
  void find_ahb1_cycles();

  u32 turns_to_skip(u32 turns) const;
  void move(const Share& share, u32 bytes);
  void write_to_port(const Share& share);

  DmaArbiter& arbiter_;
  DmaStreams& streams_;
  DmaPorts& ports_;
  DmaForecast forecast_;
  LateMemory* memory_ = nullptr;
  Cycle began_ = 0;
  std::vector<Share> shares_;

  bool uses_ahb1_ = false;
  Cycle known_cycles_ = 0;  // Until the last turn that is no repeat.
  Cycle ahb1_origin_ = 0;   // It goes on by a period whenever the time passes that turn.
  std::bitset<DmaForecast::max_cycles> ahb1_cycles_;

  // These are members only so that they are allocated once.
  std::vector<LateMemory::Use> uses_;
  std::vector<LateMemory::Reservation> reservations_;
  std::vector<u8> written_;
  std::vector<Cycle> write_times_;
};

}  // namespace beamsim::stm32f4
