// The DMA controller's registers, and the life of a stream. dma_event.cpp decides when items move.
#include "peripherals/stm32f4/dma/dma.hpp"

#include <fmt/core.h>

#include <utility>

#include "peripherals/core/archive.hpp"

namespace beamsim::stm32f4 {

using namespace dma;

namespace {

constexpr u32 interrupt_enables =
    SxCR["DMEIE"].mask() | SxCR["TEIE"].mask() | SxCR["HTIE"].mask() | SxCR["TCIE"].mask();

DmaTransfer::PortSetup port_setup(u32 address, u32 size_code, u32 increments, u32 burst_code) {
  const u32 size = 1U << std::min(size_code, 2U);
  return {address & ~(size - 1), size, increments * size, burst_code == 0 ? 1 : 2U << burst_code};
}

u32 fifo_status(u32 bytes) {
  constexpr u32 empty = 4;
  constexpr u32 full = 5;
  return bytes == 0 ? empty : bytes >= DmaTransfer::fifo_size ? full : bytes / 4;
}

constexpr NamedRange ccm = largest_memory_map.ccm;
constexpr std::string_view buffer_in_ccm =
    "its buffer is in CCM, which DMA cannot reach; move it to SRAM (the stack may be in CCM)";

}  // namespace

Dma::Dma(Context& context, unsigned number, SystemMemory& memory, PeripheralBus& bus, bool in_bulk)
    : Device(context, "DMA" + std::to_string(number), register_list),
      ports_{memory, bus, number == 2, (number - 1) * stream_count},
      in_bulk_(in_bulk),
      completion_event_(add_event("completion", [this] { complete_grant(); })) {
  for (unsigned index = 0; index < stream_count; ++index) streams_[index].control = &value(SxCR, index);
  arbiter_.ahb1.share_with_grant = [this] { return share_with_grant(); };
  arbiter_.ahb1.hold_up_grant = [this](unsigned divider) { return hold_up_grant(divider); };
  context.findings.add_check([this] {
    for (unsigned index = 0; index < stream_count; ++index) report_failure(index);
  });
}

void Dma::connect_request(DmaRequest& request, unsigned stream, unsigned channel) {
  streams_.at(stream).channels.at(channel).push_back(&request);
  request.streams |= 1U << stream;
  request.before_change = [this, &request] {
    if (may_disturb_plan(request.streams)) settle();
  };
  request.on_change = [this, &request] {
    if (may_disturb_plan(request.streams)) arbitrate();
  };
  request.enabled_streams = &arbiter_.enabled;
}

void Dma::report_streams(DmaObserver& observer) {
  settle();
  for (unsigned index = 0; index < stream_count; ++index)
    observer.stream_switched(ports_.stream_id(index), now(), is_enabled(index));
}

/// Whether the items that a bulk transfer has put off may show in that register. Firmware often polls others.
inline bool Dma::is_behind(u32 offset) const {
  if (!bulk_.is_due(now())) return false;
  if (offset < LIFCR.offset) return bulk_.may_pass_half(now());
  return offset == SxNDTR.at(arbiter_.grant.stream) || offset == SxFCR.at(arbiter_.grant.stream);
}

u32 Dma::peek(u32 offset) const {
  if (is_lagging()) return peek_while_lagging(offset);
  if (is_behind(offset)) bulk_.target->bulk_writer->settle();
  if (offset < SxFCR.offset || (offset - SxFCR.offset) % stream_stride != 0) return Device::peek(offset);
  const unsigned index = stream_at(offset);
  const DmaTransfer& transfer = streams_[index].transfer;
  const u32 held =
      std::max(transfer.done, transfer.memory_done) - std::min(transfer.done, transfer.memory_done);
  return merge_bits(value(SxFCR, index), fifo_status(is_enabled(index) ? held : 0) << SxFCR["FS"].low,
                    SxFCR["FS"].mask());
}

u32 Dma::read(u32 offset) {
  // Firmware waits for a stream by polling its SxCR, which is never behind.
  const unsigned index = stream_at(offset);
  return index < stream_count && offset == SxCR.at(index) ? value(SxCR, index) : peek(offset);
}

void Dma::write(u32 offset, u32 data, u32 lanes) {
  if (offset < SxCR.offset) return write_flags({offset, data, lanes});
  // Most writes set up a stream that is off, which moves nothing.
  const unsigned index = stream_at(offset);
  const bool enables = offset == SxCR.at(index) && SxCR["EN"].of(data) != 0;
  if (is_enabled(index) || enables || may_write_disturb_plan())
    return write_while_active({offset, data, lanes});
  set_up_stream(index, {offset, data, lanes});
}

[[gnu::noinline]] void Dma::write_flags(Write write) {
  if (is_lagging() ? late_turns_.past_half(now()) != 0 : is_behind(LISR.offset)) settle();
  if (may_write_disturb_plan()) return write_while_active(write);
  apply(write);
}

[[gnu::noinline]] void Dma::write_while_active(Write write) {
  if (busy_) return deferred_.push_back(write);
  settle();
  busy_ = true;
  apply(write);
  end_busy();
}

/// Applies the writes that came while items were moving. Only items already in a FIFO can add more, so
/// the loop ends.
void Dma::apply_deferred() {
  while (!deferred_.empty()) {
    for (const Write& write : std::exchange(deferred_, {})) apply(write);
  }
}

void Dma::end_busy() {
  if (!deferred_.empty()) apply_deferred();
  busy_ = false;
  if (arbiter_.enabled != 0 || arbiter_.ahb1.granted) grant_port();
}

void Dma::apply(Write write) {
  if (write.offset >= SxCR.offset) return write_stream(stream_at(write.offset), write);
  if (write.offset < LIFCR.offset) return;
  const unsigned half = write.offset == HIFCR.offset ? 1 : 0;
  value(LISR, half) &= ~write.data;
  for (unsigned index = 4 * half; index < 4 * half + 4; ++index) {
    if (streams_[index].interrupting) publish_interrupt(index);
  }
}

/// A write to a stream that is off, apart from what its EN bit does.
inline void Dma::set_up_stream(unsigned index, Write write) {
  store(write.offset, write.data, write.lanes);
  const u32 offset = write.offset - index * stream_stride;
  if (offset == SxNDTR.offset) streams_[index].programmed_count = value(SxNDTR, index);
  if (offset == SxFCR.offset || (offset == SxCR.offset && get(SxCR["EN"], index) == 0))
    publish_interrupt(index);
}

void Dma::write_stream(unsigned index, Write write) {
  const u32 offset = write.offset - index * stream_stride;
  if (!is_enabled(index)) {
    set_up_stream(index, write);
    if (get(SxCR["EN"], index) == 0) return;
    enable(index);
    return publish_interrupt(index);
  }
  const auto store_bits = [&](u32 unlocked) { store(write.offset, write.data, write.lanes & unlocked); };
  switch (offset) {
    case SxCR.offset:
      store_bits(interrupt_enables | SxCR["EN"].mask());
      if (get(SxCR["EN"], index) == 0) disable(index);
      return publish_interrupt(index);
    case SxFCR.offset: store_bits(SxFCR["FEIE"].mask()); return publish_interrupt(index);
    case SxNDTR.offset:
    case SxPAR.offset: return;
    default:
      if (get(SxCR["DBM"], index) == 0) return;
      if (offset != SxM0AR.offset + 4 * get(SxCR["CT"], index)) return store_bits(~0U);
      streams_[index].origin = context().findings.here();
      fail(index, transfer_error, "the address of the buffer in use was written; write the other one");
  }
}

/// Some settings rule out others, which the hardware then overwrites.
void Dma::force_settings(unsigned index) {
  if (streams_[index].copies()) {
    set(SxFCR["DMDIS"], 1, index);
    value(SxCR, index) &= ~(SxCR["PFCTRL"].mask() | SxCR["DBM"].mask() | SxCR["CIRC"].mask());
  }
  if (get(SxCR["DBM"], index) != 0) set(SxCR["CIRC"], 1, index);
  if (get(SxCR["PFCTRL"], index) != 0) {
    set(SxCR["CIRC"], 0, index);
    value(SxNDTR, index) = SxNDTR["NDT"].mask();
  }
  const bool direct = get(SxFCR["DMDIS"], index) == 0;
  if (direct) {
    set(SxCR["MSIZE"], get(SxCR["PSIZE"], index), index);
    value(SxCR, index) &= ~(SxCR["MBURST"].mask() | SxCR["PBURST"].mask());
  }
  if (direct || get(SxCR["PBURST"], index) != 0) set(SxCR["PINCOS"], 0, index);
}

void Dma::refuse_to_start(unsigned index) {
  set(SxCR["EN"], 0, index);
  announce_end(programmed_transfer(index));
  context().findings.note(
      "dma-not-started",
      fmt::format("{} stream {} did not start, as TCIF or TEIF had not been cleared since its last transfer",
                  name(), index));
}

void Dma::enable(unsigned index) {
  if ((flags_of(index) & (transfer_complete | transfer_error)) != 0) return refuse_to_start(index);
  streams_[index].origin = context().findings.here();
  streams_[index].failure.reset();
  force_settings(index);
  arbiter_.enabled |= 1U << index;
  context().dma_observers.notify(context().replaying, &DmaObserver::stream_switched, ports_.stream_id(index),
                                 now(), true);
  begin_buffer(index, true);
}

/// EN stays set, and the registers locked, until an item on its way has completed.
void Dma::disable(unsigned index) {
  if (arbiter_.grant.stream != index || !arbiter_.under_way(now())) return finish(index);
  set(SxCR["EN"], 1, index);
  streams_[index].stopping = true;
}

/// The buffer that the stream's registers describe, as it would be in direct mode.
DmaTransfer Dma::programmed_transfer(unsigned index) const {
  const DmaStream& stream = streams_[index];
  const u32 control = value(SxCR, index);
  const unsigned buffer = SxCR["DBM"].of(control) & SxCR["CT"].of(control);
  DmaTransfer::PortSetup peripheral = port_setup(value(SxPAR, index), SxCR["PSIZE"].of(control),
                                                 SxCR["PINC"].of(control), SxCR["PBURST"].of(control));
  const DmaTransfer::PortSetup memory =
      port_setup(buffer == 0 ? value(SxM0AR, index) : value(SxM1AR, index), SxCR["MSIZE"].of(control),
                 SxCR["MINC"].of(control), SxCR["MBURST"].of(control));
  if (peripheral.step != 0 && SxCR["PINCOS"].of(control) != 0) peripheral.step = 4;
  const u32 count = value(SxNDTR, index) != 0 ? value(SxNDTR, index) : stream.programmed_count;
  return {.peripheral = stream.copies() ? memory : peripheral,
          .memory = stream.copies() ? peripheral : memory,
          .outbound = SxCR["DIR"].of(control) != to_memory,
          .capacity = peripheral.size,
          .chunk = peripheral.size,
          .total = count * peripheral.size};
}

void Dma::begin_buffer(unsigned index, bool first) {
  pause_left_ = 0;
  streams_[index].reported_harm = UnderrunHarm::none;
  streams_[index].reported_pace = false;
  if (value(SxNDTR, index) == 0) value(SxNDTR, index) = streams_[index].programmed_count;
  DmaTransfer& transfer = streams_[index].transfer;
  transfer = programmed_transfer(index);
  arbiter_.connect(streams_[index]);
  const DmaTransfer::PortSetup& memory = streams_[index].copies() ? transfer.peripheral : transfer.memory;
  if (get(SxFCR["DMDIS"], index) != 0) {
    const u32 threshold = 4 * (get(SxFCR["FTH"], index) + 1);
    if ((threshold & (memory.size * memory.beats - 1)) != 0) {
      return fail(index, fifo_error, "the FIFO threshold is not a whole number of memory bursts");
    }
    // Reading fills the FIFO up whenever it is down to the threshold; writing empties it from there.
    const u32 least = std::min(DmaTransfer::fifo_size, transfer.memory.size * transfer.memory.beats);
    transfer.capacity = DmaTransfer::fifo_size;
    transfer.chunk = transfer.outbound
                         ? std::max({transfer.capacity - threshold, least, transfer.peripheral.size})
                         : threshold;
  }
  fail_on(index, transfer.begin(ports_));
  if (sends_pixels(index)) {
    streams_[index].pixel_buffers.begin({transfer.memory.address, transfer.total});
    memory_port_.watch_pixels(index);
  }
  if (transfer.memory_done != 0) memory_port_.reserve_first_fill(index, now());

  const Block* block = streams_[index].block;
  if (is_enabled(index) && ports_.unrestricted && transfer.outbound && transfer.peripheral.beats == 1 &&
      block != nullptr && block->is_port) {
    streams_[index].refill.begin(transfer, now(), !first && transfer.capacity == DmaTransfer::fifo_size);
    memory_port_.watch_locks(index);
  }
  arbiter_.find_path(streams_[index]);
}

/// Serves one request.
void Dma::move_items(unsigned index, u32 count, bool last) {
  DmaTransfer& transfer = streams_[index].transfer;
  const u32 done_before = transfer.done;
  const u32 memory_before = transfer.memory_done;
  for (u32 item = 0; item < count && is_enabled(index); ++item) fail_on(index, transfer.move_item(ports_));
  count_items(index, done_before);
  if (!is_enabled(index)) return;
  if (streams_[index].stopping) {
    finish(index);
  } else if (transfer.done < transfer.total) {
    memory_port_.time_refill(index, memory_before, now(), 0);
    if (last && get(SxCR["PFCTRL"], index) != 0) finish(index);
  } else if (get(SxCR["CIRC"], index) != 0) {
    announce_end(transfer);
    set_flags(index, transfer_complete);
    value(SxCR, index) ^= get(SxCR["DBM"], index) << SxCR["CT"].low;
    begin_buffer(index, false);
  } else {
    finish(index);
  }
}

void Dma::count_items(unsigned index, u32 done_before) {
  const DmaTransfer& transfer = streams_[index].transfer;
  value(SxNDTR, index) = count_left(index, transfer.done);
  if (2 * done_before < transfer.total && 2 * transfer.done >= transfer.total)
    set_flags(index, half_transfer);
}

/// Software that clears EN ends the transfer in the same way as its last item does.
void Dma::finish(unsigned index) {
  fail_on(index, streams_[index].transfer.flush(ports_));
  if (is_enabled(index)) stop(index, transfer_complete);
}

void Dma::stop(unsigned index, u32 raised) {
  if (is_enabled(index)) announce_end(streams_[index].transfer);
  arbiter_.enabled &= ~(1U << index);
  pause_left_ = 0;
  set(SxCR["EN"], 0, index);
  if (arbiter_.grant.stream == index) arbiter_.grant.stream = no_stream;
  DmaStream& stream = streams_[index];
  stream.stopping = false;
  memory_port_.unwatch_pixels(index);
  if (stream.refill.timed()) {
    stream.refill.end();
    memory_port_.watch_locks(index);
  }
  context().dma_observers.notify(context().replaying, &DmaObserver::stream_switched, ports_.stream_id(index),
                                 now(), false);
  set_flags(index, raised);
}

void Dma::fail(unsigned index, u32 raised, std::string_view cause, std::optional<u32> address) {
  stop(index, raised);
  streams_[index].failure = Finding{.message = std::string(cause), .address = address};
  report_failure(index);
}

void Dma::report_failure(unsigned index) {
  const DmaStream& stream = streams_[index];
  if (!stream.failure) return;
  context().findings.hazard_from(
      stream.origin, "dma-error",
      fmt::format("{} stream {} stopped: {}", name(), index, stream.failure->message),
      stream.failure->address);
}

/// A state does not say why a stream has stopped, but its registers show whether an error did it.
void Dma::infer_failure(unsigned index) {
  DmaStream& stream = streams_[index];
  const bool flagged = (flags_of(index) & transfer_error) != 0;
  const u32 buffer = ccm.holds(value(SxPAR, index)) ? value(SxPAR, index) : value(SxM0AR, index);
  const bool tried_ccm = ccm.holds(buffer) && stream.transfer.total != 0;
  if (is_enabled(index) || !(flagged || tried_ccm)) return stream.failure.reset();
  if (stream.failure) return;
  stream.failure = tried_ccm ? Finding{.message = std::string(buffer_in_ccm), .address = buffer}
                             : Finding{.message = "it met a transfer error before the state was saved"};
}

/// After a FIFO underrun the stream goes on, and no data is lost. A copy has no request to be late for.
void Dma::underrun(unsigned index, UnderrunHarm harm) {
  using enum UnderrunHarm;
  DmaStream& stream = streams_[index];
  if (!stream.copies()) set_flags(index, fifo_error);
  // Where nobody has measured the controller's pace, it may well catch up in time.
  if (!checks_pace_) harm = std::min(harm, late_pixel);
  if (stream.transfer.done != 0 && harm > stream.reported_harm) report_underrun(index, harm);
}

void Dma::report_underrun(unsigned index, UnderrunHarm harm) {
  using enum UnderrunHarm;
  DmaStream& stream = streams_[index];
  stream.reported_harm = harm;
  const std::string message =
      fmt::format("{} stream {} had to wait for memory, so {}: {}", name(), index,
                  harm == late_pixel ? "a pixel was late" : "the rest of a line moved to the right",
                  stream.copies() ? "read words, from an SRAM that the CPU leaves alone meanwhile"
                                  : "turn its FIFO on, with a threshold of a half and bursts of 8 bytes");
  if (harm == late_pixel) return context().findings.note("dma-underrun", message);
  context().findings.hazard_from(stream.origin, "dma-underrun", message);
}

void Dma::fail_at(unsigned index, u32 address) {
  constexpr u32 region_size = 0x10000;
  const u32 region = address - address % region_size;
  fail(index, transfer_error,
       ccm.holds(region)
           ? std::string(buffer_in_ccm)
           : fmt::format("it cannot make its access in {:#010x}-{:#010x}{}", region, region + region_size - 1,
                         ports_.unrestricted ? "" : "; DMA1 only moves between APB1 and memory"),
       address);
}

void Dma::set_flags(unsigned index, u32 raised) {
  value(LISR, index / 4) |= raised << flags_shift[index];
  publish_interrupt(index);
}

void Dma::publish_interrupt(unsigned index) {
  // Each enable bit in SxCR is one place below its flag.
  const u32 enables = (value(SxCR, index) & interrupt_enables) << 1 | get(SxFCR["FEIE"], index) * fifo_error;
  const bool level = (flags_of(index) & enables) != 0;
  DmaStream& stream = streams_[index];
  if (stream.interrupting == level) return;
  stream.interrupting = level;
  stream.interrupt(level);
}

void Dma::reset() {
  settle();
  Device::reset();
  for (unsigned index = 0; index < stream_count; ++index) {
    stop(index, 0);
    streams_[index].programmed_count = 0;
    streams_[index].failure.reset();
  }
  arbitrate();
}

void Dma::serialize(Archive& archive) {
  Device::serialize(archive);
  for (DmaStream& stream : streams_) {
    archive(stream.transfer, stream.refill, stream.programmed_count, stream.ready, stream.interrupting,
            stream.stopping);
    archive.section(name() + ".pixel_buffers", stream.pixel_buffers);
  }
  archive(arbiter_, bulk_.items, bulk_.period, arbiter_.ahb1.last_dma_use, arbiter_.ahb1.free_from);
  memory_port_.serialize(archive, name(), now());
  if (!archive.loading()) return;
  bulk_.drop_passed();
  require_no_reserved_bits(archive);
  for (unsigned index = 0; index < stream_count; ++index) {
    const DmaStream& stream = streams_[index];
    archive.require(stream.programmed_count <= SxNDTR["NDT"].mask() && archive.is_near(stream.ready) &&
                        (!is_enabled(index) || stream.transfer.is_possible()),
                    "a DMA transfer");
    infer_failure(index);
    arbiter_.connect(streams_[index]);
    if (is_enabled(index)) arbiter_.find_path(streams_[index]);
  }
  archive.require(archive.is_near(arbiter_.ahb1.free_from) &&
                      arbiter_.has_grant() == (scheduler().due(completion_event_) != never) &&
                      (!arbiter_.has_grant() || arbiter_.restore_grant()) && bulk_.is_possible(),
                  "a DMA grant");
  bulk_.attach(*this);
}

}  // namespace beamsim::stm32f4
