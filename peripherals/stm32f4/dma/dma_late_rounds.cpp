#include "peripherals/stm32f4/dma/dma_late_rounds.hpp"

#include <cstdlib>

#include "peripherals/stm32f4/gpio/gpio.hpp"

namespace beamsim::stm32f4 {
namespace {

/// A longer lag would cost more to begin, and would keep the CPU from more memory.
constexpr u32 max_lag_cycles = 7000;
constexpr size_t min_late_turns = 8;

}  // namespace

bool DmaLateRounds::begin(const DmaRound& round, LateMemory& memory, BulkWriter& controller) {
  turns_.assign(round.turns.begin(), round.turns.end());
  round_ = {turns_, round.period, round.repeats};
  memory_ = &memory;
  find_shares();
  round_.repeats = possible_repeats();
  if (round_.repeats * turns_.size() < min_late_turns || !claim_memory()) return false;
  attach_ports(&controller);

  half_way_ = never;
  for (const Share& share : shares_)
    half_way_ = std::min(half_way_, round.end() + Cycle{repeats_before_half(share)} * round.period + 1);
  latest_round_ = round.end();
  ahb1_cycles_.reset();
  for (const DmaTurn& turn : turns_) {
    if (turn.grant.uses_ahb1)
      ahb1_cycles_.set((turn.grant.completion + round.period - round.end()) % round.period);
  }
  return true;
}

/// It also finds what each port reaches.
u32 DmaLateRounds::possible_repeats() {
  u32 repeats = std::min(round_.repeats, max_lag_cycles / round_.period);
  for (Share& share : shares_) {
    const DmaTransfer& transfer = streams_[share.stream].transfer;
    share.peripheral.use.writes = transfer.outbound;
    share.memory.use.writes = !transfer.outbound;
    repeats = std::min({repeats, repeats_before_interrupt(share),
                        reach(share.peripheral, transfer.peripheral, transfer.done, share.bytes),
                        reach(share.memory, transfer.memory, transfer.memory_done, share.bytes)});
    if (share.memory.port != nullptr && share.memory.use.writes) return 0;
  }
  return repeats;
}

bool DmaLateRounds::claim_memory() {
  uses_.clear();
  reservations_.clear();
  for (Share& share : shares_) {
    const DmaTransfer& transfer = streams_[share.stream].transfer;
    for (const auto& [end, setup] :
         {std::pair(&share.peripheral, transfer.peripheral), std::pair(&share.memory, transfer.memory)}) {
      if (end->port != nullptr) continue;
      const u32 items = round_.repeats * share.bytes / setup.size;
      end->use.bytes = end->use.bytes.first((items - 1) * setup.step + setup.size);
      uses_.push_back(end->use);
    }
    add_reservations(share);
  }
  return are_independent() && memory_->claim(uses_, reservations_, ports_.stream_id(arbiter_.grant.stream));
}

void DmaLateRounds::attach_ports(BulkWriter* controller) {
  for (const Share& share : shares_) {
    for (const End* end : {&share.peripheral, &share.memory}) {
      if (end->port != nullptr)
        (end->use.writes ? end->port->bulk_writer : end->port->late_reader) = controller;
    }
  }
}

void DmaLateRounds::find_shares() {
  shares_.clear();
  for (const DmaTurn& turn : round_.turns) {
    const auto found = std::ranges::find(shares_, turn.grant.stream, &Share::stream);
    (found != shares_.end() ? *found : shares_.emplace_back(Share{turn.grant.stream})).bytes += turn.bytes;
  }
}

/// The turns also cease to repeat once the memory port has read all.
u32 DmaLateRounds::repeats_before_interrupt(const Share& share) const {
  const DmaStream& stream = streams_[share.stream];
  const DmaTransfer& transfer = stream.transfer;
  const u32 reached = std::max(transfer.memory_done, transfer.done + 1);
  if (stream.stopping || reached >= transfer.total) return 0;
  const u32 repeats = (transfer.total - reached) / share.bytes;
  return stream.setting(dma::SxCR["HTIE"]) != 0 ? std::min(repeats, repeats_before_half(share)) : repeats;
}

u32 DmaLateRounds::repeats_before_half(const Share& share) const {
  const DmaTransfer& transfer = streams_[share.stream].transfer;
  if (2 * transfer.done >= transfer.total) return UINT32_MAX;
  return ((transfer.total - 1) / 2 - transfer.done) / share.bytes;
}

/// Finds what a port of a stream reaches from `position` on, and returns how often it has room for `bytes`.
u32 DmaLateRounds::reach(End& end, const DmaTransfer::PortSetup& setup, u32 position, u32 bytes) const {
  const u32 address = setup.address_at(position);
  if (const Block* block = ports_.bus.find(address)) {
    if (!block->is_port || !block->clocked || setup.step != 0) return 0;
    end.port = static_cast<Gpio*>(block->device);
    const u32 offset = address - block->base;
    const bool accepts = end.use.writes ? setup.beats == 1 && end.port->has_bulk_register(offset) &&
                                              end.port->accepts_bulk_writes(arbiter_.granted_request())
                                        : end.port->accepts_late_reads(offset);
    return accepts ? UINT32_MAX : 0;
  }
  end.use.bytes = memory_->block_from(address, end.use.writes);
  if (end.use.bytes.size() < setup.size) return 0;
  if (setup.step == 0) return UINT32_MAX;
  return ((end.use.bytes.size() - setup.size) / setup.step + 1) / (bytes / setup.size);
}

/// Whether the streams can move their items one stream after another. What is plugged in may connect ports.
bool DmaLateRounds::are_independent() const {
  const auto conflict = [](const End& one, const End& other) {
    if (!one.use.writes && !other.use.writes) return false;
    return (one.port != nullptr && other.port != nullptr) || overlap(one.use.bytes, other.use.bytes);
  };
  for (auto one = shares_.begin(); one != shares_.end(); ++one) {
    if (one->peripheral.port != nullptr && one->memory.port != nullptr) return false;
    for (auto other = one + 1; other != shares_.end(); ++other) {
      if (conflict(one->peripheral, other->peripheral) || conflict(one->peripheral, other->memory) ||
          conflict(one->memory, other->peripheral) || conflict(one->memory, other->memory)) {
        return false;
      }
    }
  }
  return true;
}

/// One for each of the stream's slots in the round, or one for all if they are evenly spaced.
void DmaLateRounds::add_reservations(const Share& share) {
  const DmaTransfer& transfer = streams_[share.stream].transfer;
  const size_t first = reservations_.size();
  for (const DmaTurn& turn : round_.turns) {
    if (turn.grant.stream != share.stream || turn.slot_length == 0) continue;
    reservations_.push_back(
        {transfer.memory.address_at(transfer.memory_done),
         {turn.grant.completion + round_.period, turn.slot_length, round_.period, round_.repeats}});
  }
  const auto count = static_cast<u32>(reservations_.size() - first);
  if (count == 0 || round_.period % count != 0) return;
  Slots& slots = reservations_[first].slots;
  const u32 spacing = round_.period / count;
  for (u32 index = 1; index < count; ++index) {
    if (reservations_[first + index].slots.first != slots.first + Cycle{index} * spacing) return;
  }
  slots.period = spacing;
  slots.count *= count;
  reservations_.resize(first + 1);
}

DmaGrant DmaLateRounds::grant_of(u32 turn) const {
  DmaGrant grant = turns_[turn % turns_.size()].grant;
  const Cycle later = Cycle{turn / static_cast<u32>(turns_.size()) + 1} * round_.period;
  grant.start += later;
  grant.completion += later;
  return grant;
}

u32 DmaLateRounds::turns_by(Cycle time) const {
  const auto elapsed = static_cast<u32>(time - round_.end());
  const Cycle reached = round_.end() - round_.period + elapsed % round_.period;
  const auto has_completed = [&](const DmaTurn& turn) { return turn.grant.completion <= reached; };
  return elapsed / round_.period * turns_.size() + std::ranges::count_if(turns_, has_completed);
}

u32 DmaLateRounds::bytes_in(u32 turns, unsigned stream) const {
  const auto [repeats, rest] = std::div(static_cast<int>(turns), static_cast<int>(turns_.size()));
  u32 bytes = 0;
  for (int index = 0; const DmaTurn& turn : turns_) {
    if (turn.grant.stream == stream) bytes += turn.bytes * (repeats + (index < rest ? 1 : 0));
    ++index;
  }
  return bytes;
}

/// The rest of the `turns` leave no trace of the skip. They include one of each stream, and one that reserves
/// memory after the slots of all skipped turns have ended. Each is planned as the one before it completes.
u32 DmaLateRounds::turns_to_skip(u32 turns) const {
  const u32 longest = std::ranges::max(turns_, {}, &DmaTurn::slot_length).slot_length;
  u32 unseen = 0;
  for (const Share& share : shares_) unseen |= 1U << share.stream;
  Cycle reserved = 0;
  for (const u32 completed = turns; turns != 0; --turns) {
    const DmaGrant before = grant_of(turns - 1);
    if (unseen == 0 && before.completion + DmaRefill::access_cycles + longest <= reserved) break;
    if (reserved == 0 && turns < completed && turns_[turns % turns_.size()].slot_length != 0)
      reserved = before.completion;
    unseen &= ~(1U << before.stream);
  }
  return turns;
}

DmaLateRounds::Skipped DmaLateRounds::skip_towards(Cycle now,
                                                   const std::function<void(unsigned, u32)>& moved) {
  memory_->release();
  attach_ports(nullptr);
  const u32 turns = turns_to_skip(turns_by(now));
  if (turns == 0) return {round_.end(), 0};

  for (const Share& share : shares_) {
    const u32 done_before = streams_[share.stream].transfer.done;
    move(share, turns);
    moved(share.stream, done_before);
  }
  for (u32 turn = turns - std::min<u32>(turns, turns_.size()); turn < turns; ++turn) {
    const DmaGrant grant = grant_of(turn);
    turns_[turn % turns_.size()].request->demand().grant(grant.start);
    streams_[grant.stream].ready = grant.completion + grant.recovery;
  }
  arbiter_.grant = grant_of(turns);
  arbiter_.restore_grant();
  return {grant_of(turns - 1).completion, turns};
}

void DmaLateRounds::move(const Share& share, u32 turns) {
  DmaTransfer& transfer = streams_[share.stream].transfer;
  const u32 bytes = bytes_in(turns, share.stream);
  if (bytes == 0) return;
  u32 port_value = 0;
  const auto cursor = [&](const End& end, const DmaTransfer::PortSetup& setup) -> DmaTransfer::Cursor {
    if (end.port == nullptr) return {end.use.bytes.data(), setup.step};
    if (end.use.writes) {
      port_items_.resize(bytes);
      return {port_items_.data(), setup.size};
    }
    port_value = ports_.bus.read(ports_.bus.find(setup.address), setup.address, setup.size);
    return {reinterpret_cast<u8*>(&port_value), 0};
  };
  transfer.move_between(cursor(share.peripheral, transfer.peripheral), cursor(share.memory, transfer.memory),
                        bytes);
  if (share.peripheral.port != nullptr && transfer.outbound) write_to_port(share);
}

/// Hands the items over in runs that are evenly spaced.
void DmaLateRounds::write_to_port(const Share& share) {
  const DmaStream& stream = streams_[share.stream];
  const DmaTransfer::PortSetup& setup = stream.transfer.peripheral;
  std::vector<Cycle> times;
  for (const DmaTurn& turn : turns_) {
    if (turn.grant.stream == share.stream) times.push_back(turn.grant.completion + round_.period);
  }
  const auto time_of = [&, count = static_cast<u32>(times.size())](u32 item) {
    return times[item % count] + Cycle{item / count} * round_.period;
  };
  const u32 items = stream.transfer.items_in(port_items_.size());
  for (u32 first = 0, end = 0; first < items; first = end) {
    const Cycle spacing = time_of(first + 1) - time_of(first);
    // A run that lasts for a whole round goes on for good.
    for (end = first + 1; end < items && time_of(end) - time_of(end - 1) == spacing;)
      end = end - first == times.size() ? items : end + 1;
    share.peripheral.port->write_run(
        setup.address - stream.block->base, setup.size, time_of(first), spacing,
        std::span(port_items_).subspan(first * setup.size, (end - first) * setup.size));
  }
}

}  // namespace beamsim::stm32f4
