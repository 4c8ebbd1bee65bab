#pragma once

#include <bitset>

#include "peripherals/core/late_memory.hpp"
#include "peripherals/stm32f4/dma/dma_round.hpp"

namespace beamsim::stm32f4 {

class Gpio;

/// The repeats of a round, which the CPU runs ahead of: copies, and streams to or from ports, however they
/// compete. They end before any item that could raise an interrupt. Like a bulk transfer, this changes the
/// speed of the simulation and nothing else.
class DmaLateRounds : NonCopyable {
 public:
  DmaLateRounds(DmaArbiter& arbiter, DmaStreams& streams, DmaPorts& ports)
      : arbiter_(arbiter), streams_(streams), ports_(ports) {}

  /// Claims the memories for as many repeats as can be late. False if those are too few.
  bool begin(const DmaRound& round, LateMemory& memory, BulkWriter& controller);
  /// When the last of them is complete.
  Cycle end() const { return round_.end() + Cycle{round_.repeats} * round_.period; }

  bool uses_ahb1() const { return ahb1_cycles_.any(); }
  /// The times must not go back. Firmware that polls asks in nearly every round, and dividing is slow.
  bool uses_ahb1_at(Cycle time) {
    while (time - latest_round_ >= round_.period) latest_round_ += round_.period;
    return ahb1_cycles_[time - latest_round_];
  }
  /// How many bytes the stream has still to move, to be up to date at `time`.
  u32 bytes_behind(unsigned stream, Cycle time) const { return bytes_in(turns_by(time), stream); }

  /// Whether a stream may have passed the middle of its buffer by then. No other flag is set meanwhile.
  bool has_passed_half(Cycle time) const { return time >= half_way_; }

  struct Skipped {
    Cycle until;
    u32 turns;
  };
  /// Ends the claim, and goes through most of the turns at once. It leaves the last few before `now` to be
  /// served one by one, which renews the reservations. `moved` gets each stream that has moved, and where it
  /// was before.
  Skipped skip_towards(Cycle now, const std::function<void(unsigned stream, u32 done_before)>& moved);

 private:
  /// What one of a stream's two ports reaches: memory, or a register of a GPIO port.
  struct End {
    LateMemory::Use use;
    Gpio* port = nullptr;
  };
  /// A stream's share of the round.
  struct Share {
    unsigned stream = 0;
    u32 bytes = 0;
    End peripheral;
    End memory;
  };

  void find_shares();
  u32 possible_repeats();
  u32 repeats_before_interrupt(const Share& share) const;
  u32 repeats_before_half(const Share& share) const;
  u32 reach(End& end, const DmaTransfer::PortSetup& setup, u32 position, u32 bytes) const;
  bool claim_memory();
  void attach_ports(BulkWriter* controller);
  bool are_independent() const;
  void add_reservations(const Share& share);

  // These count turns from the first that is late.
  DmaGrant grant_of(u32 turn) const;
  u32 turns_by(Cycle time) const;
  u32 bytes_in(u32 turns, unsigned stream) const;
  u32 turns_to_skip(u32 turns) const;
  void move(const Share& share, u32 turns);
  void write_to_port(const Share& share);

  DmaArbiter& arbiter_;
  DmaStreams& streams_;
  DmaPorts& ports_;
  LateMemory* memory_ = nullptr;
  std::vector<DmaTurn> turns_;
  DmaRound round_;
  std::vector<Share> shares_;
  Cycle half_way_ = never;
  Cycle latest_round_ = 0;  // When the one began that `uses_ahb1_at` was last asked about.
  std::bitset<DmaRoundFinder::max_period> ahb1_cycles_;

  // These are members only so that they are allocated once.
  std::vector<LateMemory::Use> uses_;
  std::vector<LateMemory::Reservation> reservations_;
  std::vector<u8> port_items_;
};

}  // namespace beamsim::stm32f4
