#include "peripherals/stm32f4/dma/dma_late_turns.hpp"

#include "base/set_bits.hpp"
#include "peripherals/stm32f4/gpio/gpio.hpp"

namespace beamsim::stm32f4 {
namespace {

u32 slot_length(const DmaTransfer& transfer) { return transfer.beats_in(transfer.chunk); }

}  // namespace

bool DmaLateTurns::begin(Cycle now, LateMemory& memory, BulkWriter& controller) {
  memory_ = &memory;
  began_ = now;
  if (!find_shares() || !claim_memory()) return false;
  attach_devices(&controller);
  for (Share& share : shares_) find_half_way(share);
  find_ahb1_cycles();
  return true;
}

/// Ends the forecast where a port would leave its block of memory. Returns whether enough is left.
bool DmaLateTurns::find_shares() {
  shares_.clear();
  for (const unsigned index : SetBits{forecast_.streams()}) {
    const DmaTransfer& transfer = streams_[index].transfer;
    Share& share = shares_.emplace_back(Share{index});
    share.peripheral.use.writes = transfer.outbound;
    share.memory.use.writes = !transfer.outbound;
    // The memory port moves a chunk at a time.
    const u32 room = std::min(reach(share.peripheral, transfer.peripheral, transfer.done) + transfer.chunk,
                              reach(share.memory, transfer.memory, transfer.memory_done));
    if (room <= transfer.chunk || (share.memory.device != nullptr && share.memory.use.writes)) return false;
    forecast_.end_at(index, transfer.done + room - transfer.chunk);
  }
  return forecast_.count() >= min_turns;
}

/// Finds what a port of a stream reaches from `position` on, and returns how many bytes it can move there.
u32 DmaLateTurns::reach(End& end, const DmaTransfer::PortSetup& setup, u32 position) const {
  constexpr u32 unlimited = 1U << 30;
  const u32 address = setup.address_at(position);
  if (const Block* block = ports_.bus.find(address)) {
    const bool is_reached = block->is_port ? block->clocked : ports_.bus.is_plain(*block, address);
    if (block->bus != Bus::ahb1 || block->bulk_target == nullptr || !is_reached || setup.step != 0) return 0;
    end.device = block->bulk_target;
    if (block->is_port) end.port = static_cast<Gpio*>(block->device);
    const u32 offset = address - block->base;
    if (!end.use.writes) return end.port != nullptr && end.port->accepts_late_reads(offset) ? unlimited : 0;
    const bool accepts = end.port == nullptr || end.port->accepts_bulk_writes(arbiter_.granted_request());
    return accepts && setup.beats == 1 && end.device->has_bulk_register(offset) ? unlimited : 0;
  }
  end.use.bytes = memory_->block_from(address, end.use.writes);
  const auto size = static_cast<u32>(end.use.bytes.size());
  if (size < setup.size) return 0;
  return setup.step == 0 ? unlimited : ((size - setup.size) / setup.step + 1) * setup.size;
}

bool DmaLateTurns::claim_memory() {
  uses_.clear();
  reservations_.clear();
  for (Share& share : shares_) {
    const DmaTransfer& transfer = streams_[share.stream].transfer;
    const u32 done = forecast_.position_after(share.stream, forecast_.count());
    use(share.peripheral, transfer.peripheral, done - transfer.done);
    use(share.memory, transfer.memory,
        transfer.memory_position(done) - transfer.memory_position(transfer.done));
    add_reservations(share);
  }
  return are_independent() && memory_->claim(uses_, reservations_, ports_.stream_id(arbiter_.grant.stream));
}

void DmaLateTurns::use(End& end, const DmaTransfer::PortSetup& setup, u32 bytes) {
  if (end.device != nullptr) return;
  end.use.bytes =
      end.use.bytes.first(bytes != 0 ? setup.address_at(bytes - 1) - setup.address + setup.size : 0);
  uses_.push_back(end.use);
}

void DmaLateTurns::find_half_way(Share& share) const {
  const DmaTransfer& transfer = streams_[share.stream].transfer;
  if (2 * transfer.done >= transfer.total) return;
  const u32 turn = forecast_.turns_within(share.stream, (transfer.total - 1) / 2);
  if (turn < forecast_.count()) share.half_way = forecast_.turn(turn).grant.completion;
}

void DmaLateTurns::find_ahb1_cycles() {
  uses_ahb1_ =
      std::ranges::any_of(shares_, [&](const Share& share) { return streams_[share.stream].path.uses_ahb1; });
  if (!uses_ahb1_) return;
  ahb1_origin_ = began_;
  known_cycles_ = forecast_.known().back().grant.completion - began_;
  ahb1_cycles_.reset();
  ahb1_cycles_[0] = arbiter_.ahb1.wait(began_) != 0;
  for (const DmaTurn& turn : forecast_.known()) {
    if (turn.grant.uses_ahb1) ahb1_cycles_[turn.grant.completion - began_] = true;
  }
}

u32 DmaLateTurns::position_at(unsigned stream, Cycle time) const {
  return bit(forecast_.streams(), stream) ? forecast_.position_after(stream, forecast_.turns_by(time))
                                          : streams_[stream].transfer.done;
}

u32 DmaLateTurns::past_half(Cycle time) const {
  u32 streams = 0;
  for (const Share& share : shares_) streams |= share.half_way <= time ? 1U << share.stream : 0;
  return streams;
}

void DmaLateTurns::attach_devices(BulkWriter* controller) {
  for (const Share& share : shares_) {
    for (const End* end : {&share.peripheral, &share.memory}) {
      if (end->device != nullptr)
        (end->use.writes ? end->device->bulk_writer : end->port->late_reader) = controller;
    }
  }
}

/// Whether the streams can move their items one stream after another. What is plugged in may connect ports.
bool DmaLateTurns::are_independent() const {
  const auto conflict = [](const End& one, const End& other) {
    if (!one.use.writes && !other.use.writes) return false;
    if (one.device != nullptr && one.device == other.device) return true;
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

/// One for each of the stream's slots that is known, with its repeats. Those of a round make one if they are
/// evenly spaced.
void DmaLateTurns::add_reservations(const Share& share) {
  const DmaTransfer& transfer = streams_[share.stream].transfer;
  const u32 address = transfer.memory.address_at(transfer.memory_done);
  const u32 length = slot_length(transfer);
  // Even with no slot, a plan for its turn may have announced some.
  reservations_.push_back({address, {.length = length, .count = 0}});
  const std::span<const DmaTurn> known = forecast_.known();
  const auto round = static_cast<u32>(forecast_.round().size());
  u32 repeating = 0;
  for (u32 number = 0; number < std::min<u32>(known.size(), forecast_.count()); ++number) {
    if (known[number].grant.stream != share.stream || !known[number].reaches_memory) continue;
    Slots& slots = reservations_.emplace_back(address, Slots{known[number].grant.completion, length}).slots;
    if (number + round < known.size()) continue;
    slots.period = forecast_.period();
    slots.count = forecast_.slots_of(number);
    ++repeating;
  }

  if (repeating == 0 || forecast_.period() % repeating != 0) return;
  const std::span repeated = std::span(reservations_).last(repeating);
  Slots all{repeated[0].slots.first, length, forecast_.period() / repeating, 0};
  for (Cycle time = all.first; const LateMemory::Reservation& reservation : repeated) {
    if (reservation.slots.first != time) return;
    time += all.period;
    all.count += reservation.slots.count;
  }
  repeated[0].slots = all;
  reservations_.resize(reservations_.size() - repeating + 1);
}

/// The last of the `turns` are not skipped but run as late events, so that the state ends up as if all had.
/// Going backwards, they must include one of each stream, and one that reserves memory after the slots of all
/// skipped turns have ended. A turn makes its reservation as the one before it completes.
u32 DmaLateTurns::turns_to_skip(u32 turns) const {
  u32 longest = 0;
  for (const Share& share : shares_)
    longest = std::max(longest, slot_length(streams_[share.stream].transfer));
  u32 unseen = forecast_.streams();
  Cycle reserved_at = 0;  // By the last turn that reaches memory.
  for (bool next_reserves = false; turns != 0; --turns) {
    const DmaTurn before = forecast_.turn(turns - 1);
    if (unseen == 0 && before.grant.completion + DmaRefill::access_cycles + longest <= reserved_at) break;
    if (reserved_at == 0 && next_reserves) reserved_at = before.grant.completion;
    next_reserves = before.reaches_memory;
    unseen &= ~(1U << before.grant.stream);
  }
  return turns;
}

DmaLateTurns::Skipped DmaLateTurns::skip_towards(Cycle now, const std::function<void(unsigned, u32)>& moved) {
  memory_->release();
  attach_devices(nullptr);
  const u32 turns = turns_to_skip(forecast_.turns_by(now));
  if (turns == 0) return {began_, 0};

  for (const Share& share : shares_) {
    const u32 done_before = streams_[share.stream].transfer.done;
    move(share, forecast_.position_after(share.stream, turns) - done_before);
    moved(share.stream, done_before);
  }
  forecast_.skip(turns);
  return {forecast_.turn(turns - 1).grant.completion, turns};
}

void DmaLateTurns::move(const Share& share, u32 bytes) {
  DmaTransfer& transfer = streams_[share.stream].transfer;
  if (bytes == 0) return;
  u32 port_value = 0;
  const auto cursor = [&](const End& end, const DmaTransfer::PortSetup& setup) -> DmaTransfer::Cursor {
    if (end.device == nullptr) return {end.use.bytes.data(), setup.step};
    if (end.use.writes) {
      written_.resize(bytes);
      return {written_.data(), setup.size};
    }
    port_value = ports_.bus.read(ports_.bus.find(setup.address), setup.address, setup.size);
    return {reinterpret_cast<u8*>(&port_value), 0};
  };
  transfer.move_between(cursor(share.peripheral, transfer.peripheral), cursor(share.memory, transfer.memory),
                        bytes);
  if (share.peripheral.device == nullptr || !transfer.outbound) return;
  if (share.peripheral.port != nullptr) return write_to_port(share);
  // The CRC unit does not care when they come.
  const u32 offset = transfer.peripheral.address - streams_[share.stream].block->base;
  share.peripheral.device->write_run(offset, transfer.peripheral.size, began_, 1, written_);
}

/// Hands the items over in runs that are evenly spaced.
void DmaLateTurns::write_to_port(const Share& share) {
  const DmaStream& stream = streams_[share.stream];
  const DmaTransfer::PortSetup& setup = stream.transfer.peripheral;
  write_times_.clear();
  for (const DmaTurn& turn : forecast_.known()) {
    if (turn.grant.stream == share.stream) write_times_.push_back(turn.grant.completion);
  }
  const auto known = static_cast<u32>(write_times_.size());
  const auto round = static_cast<u32>(std::ranges::count(
      forecast_.round(), share.stream, [](const DmaTurn& turn) { return turn.grant.stream; }));
  const auto time_of = [&](u32 item) {
    const u32 repeats = item < known || round == 0 ? 0 : (item - known) / round + 1;
    return write_times_[item - repeats * round] + Cycle{repeats} * forecast_.period();
  };
  const u32 items = stream.transfer.items_in(written_.size());
  for (u32 first = 0, end = 0; first < items; first = end) {
    const Cycle time = time_of(first);
    const Cycle spacing = first + 1 < items ? time_of(first + 1) - time : 1;
    // A run that lasts for a whole round goes on for good.
    const u32 last_checked = std::max(first + round, known);
    end = first + 1;
    while (end < items && end <= last_checked && time_of(end) == time + (end - first) * spacing) ++end;
    if (end > last_checked) end = items;
    share.peripheral.port->write_run(
        setup.address - stream.block->base, setup.size, time, spacing,
        std::span(written_).subspan(first * setup.size, (end - first) * setup.size));
  }
}

}  // namespace beamsim::stm32f4
