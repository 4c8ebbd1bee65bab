// The DMA controller's registers, and the life of a stream. dma_timing.cpp decides when items move.
#include "peripherals/stm32f4/dma/dma.hpp"

#include <fmt/core.h>

#include <utility>

#include "peripherals/core/archive.hpp"

namespace beamsim::stm32f4 {

using namespace dma;

namespace {

constexpr u32 interrupt_enables =
    SxCR["DMEIE"].mask() | SxCR["TEIE"].mask() | SxCR["HTIE"].mask() | SxCR["TCIE"].mask();

DmaTransfer::Side side(u32 address, u32 size_code, u32 increments, u32 burst_code) {
  const u32 size = 1U << std::min(size_code, 2U);
  return {address & ~(size - 1), size, increments * size, burst_code == 0 ? 1 : 2U << burst_code};
}

u32 fifo_status(u32 bytes) {
  constexpr u32 empty = 4;
  constexpr u32 full = 5;
  return bytes == 0 ? empty : bytes >= DmaTransfer::fifo_size ? full : bytes / 4;
}

constexpr AddressRange ccm{0x10000000, 0x10000};
constexpr std::string_view buffer_in_ccm =
    "its buffer is in CCM, which DMA cannot reach; move it to SRAM (the stack may be in CCM)";

}  // namespace

Dma::Dma(Context& context, unsigned number, SystemMemory& memory, PeripheralBus& bus, bool runs)
    : Device(context, "DMA" + std::to_string(number), register_list),
      ports_{memory, bus, number == 2},
      first_stream_id_((number - 1) * stream_count),
      runs_(runs),
      landing_event_(scheduler().add([this] { land(); })) {
  always_.demand() = {.next = 0, .period = 1};
  context.findings.add_check([this] {
    for (unsigned index = 0; index < stream_count; ++index) report_failure(index);
  });
}

void Dma::connect_request(DmaRequest& request, unsigned stream, unsigned channel) {
  streams_.at(stream).channels.at(channel).push_back(&request);
  request.before_change = [this] { settle(); };
  request.on_change = [this] {
    if (enabled_ != 0) arbitrate();
  };
}

void Dma::observe(DmaObserver* observer) {
  settle();
  observer_ = observer;
  for (unsigned index = 0; observer != nullptr && index < stream_count; ++index) {
    observer->stream_switched(first_stream_id_ + index, now(), bit(enabled_, index));
  }
}

u32 Dma::peek(u32 offset) const {
  if (run_.port != nullptr) run_.port->settle();
  if (offset < SxFCR.offset || (offset - SxFCR.offset) % stream_stride != 0) return Device::peek(offset);
  const unsigned index = (offset - SxFCR.offset) / stream_stride;
  const DmaTransfer& transfer = streams_[index].transfer;
  const u32 held = std::max(transfer.done, transfer.far_done) - std::min(transfer.done, transfer.far_done);
  return merge_bits(value(SxFCR, index), fifo_status(bit(enabled_, index) ? held : 0) << SxFCR["FS"].low,
                    SxFCR["FS"].mask());
}

void Dma::write(u32 offset, u32 data, u32 lanes) {
  if (busy_) return deferred_.push_back({offset, data, lanes});
  settle();
  busy_ = true;
  apply({offset, data, lanes});
  conclude();
}

/// Ends a spell of being busy. Only items already in a FIFO can add to the deferred writes, so they run out.
void Dma::conclude() {
  while (!deferred_.empty()) {
    for (const Write& write : std::exchange(deferred_, {})) apply(write);
  }
  busy_ = false;
  if (enabled_ != 0 || scheduled_) arbitrate();
}

void Dma::apply(Write write) {
  if (write.offset >= SxCR.offset) return write_stream((write.offset - SxCR.offset) / stream_stride, write);
  if (write.offset < LIFCR.offset) return;
  const unsigned half = write.offset == HIFCR.offset ? 1 : 0;
  value(LISR, half) &= ~write.data;
  for (unsigned index = 4 * half; index < 4 * half + 4; ++index) {
    if (streams_[index].interrupting) publish_interrupt(index);
  }
}

void Dma::write_stream(unsigned index, Write write) {
  const bool running = bit(enabled_, index);
  const auto keep = [&](u32 while_running) {
    store(write.offset, write.data, write.lanes & (running ? while_running : ~0U));
  };
  switch (const u32 offset = write.offset - index * stream_stride) {
    case SxCR.offset:
      keep(interrupt_enables | SxCR["EN"].mask());
      if (running && get(SxCR["EN"], index) == 0) disable(index);
      if (!running && get(SxCR["EN"], index) != 0) enable(index);
      return publish_interrupt(index);
    case SxFCR.offset: keep(SxFCR["FEIE"].mask()); return publish_interrupt(index);
    case SxNDTR.offset:
      keep(0);
      if (!running) streams_[index].programmed_count = value(SxNDTR, index);
      return;
    case SxPAR.offset: return keep(0);
    default:
      if (!running || get(SxCR["DBM"], index) == 0) return keep(0);
      if (offset != SxM0AR.offset + 4 * get(SxCR["CT"], index)) return keep(~0U);
      streams_[index].origin = context().findings.here();
      fail(index, transfer_error, "the address of the buffer in use was written; write the other one");
  }
}

/// Some settings rule out others, which the hardware then overwrites.
void Dma::force_settings(unsigned index) {
  if (copies(index)) {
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

void Dma::enable(unsigned index) {
  if (((value(LISR, index / 4) >> flags_shift[index]) & (complete | transfer_error)) != 0) {
    set(SxCR["EN"], 0, index);
    return context().findings.note(
        "dma-not-started",
        fmt::format(
            "{} stream {} did not start, as TCIF or TEIF had not been cleared since its last transfer",
            name(), index));
  }
  streams_[index].origin = context().findings.here();
  streams_[index].failure.reset();
  force_settings(index);
  enabled_ |= 1U << index;
  if (observer_ != nullptr) observer_->stream_switched(first_stream_id_ + index, now(), true);
  begin_buffer(index, true);
  watch_until_paced(index);
}

/// EN stays set, and the registers locked, until an item on its way has landed.
void Dma::disable(unsigned index) {
  if (grant_.stream != index || !under_way()) return finish(index);
  set(SxCR["EN"], 1, index);
  streams_[index].stopping = true;
}

void Dma::begin_buffer(unsigned index, bool first) {
  streams_[index].underran = streams_[index].outpaced = false;
  if (value(SxNDTR, index) == 0) value(SxNDTR, index) = streams_[index].programmed_count;
  const u32 control = value(SxCR, index);
  const unsigned buffer = SxCR["DBM"].of(control) & SxCR["CT"].of(control);
  DmaTransfer::Side peripheral = side(value(SxPAR, index), SxCR["PSIZE"].of(control),
                                      SxCR["PINC"].of(control), SxCR["PBURST"].of(control));
  const DmaTransfer::Side memory =
      side(buffer == 0 ? value(SxM0AR, index) : value(SxM1AR, index), SxCR["MSIZE"].of(control),
           SxCR["MINC"].of(control), SxCR["MBURST"].of(control));
  if (peripheral.step != 0 && SxCR["PINCOS"].of(control) != 0) peripheral.step = 4;

  DmaTransfer& transfer = streams_[index].transfer;
  transfer.paced = copies(index) ? memory : peripheral;
  transfer.far = copies(index) ? peripheral : memory;
  transfer.outbound = SxCR["DIR"].of(control) != to_memory;
  transfer.total = value(SxNDTR, index) * peripheral.size;
  transfer.capacity = transfer.chunk = peripheral.size;
  if (get(SxFCR["DMDIS"], index) != 0) {
    const u32 threshold = 4 * (get(SxFCR["FTH"], index) + 1);
    if (threshold % (memory.size * memory.beats) != 0) {
      return fail(index, fifo_error, "the FIFO threshold is not a whole number of memory bursts");
    }
    // Reading fills the FIFO up whenever it is down to the threshold; writing empties it from there.
    const u32 least = std::min(DmaTransfer::fifo_size, transfer.far.size * transfer.far.beats);
    transfer.capacity = DmaTransfer::fifo_size;
    transfer.chunk =
        transfer.outbound ? std::max({transfer.capacity - threshold, least, transfer.paced.size}) : threshold;
  }
  check(index, transfer.begin(ports_));
  if (transfer.far_done != 0) book_first_fill(index);

  const Block* block = ports_.bus.find(transfer.paced.address);
  if (bit(enabled_, index) && ports_.unrestricted && SxCR["DIR"].of(control) == to_peripheral &&
      transfer.paced.beats == 1 && block != nullptr && block->role == Block::Role::port) {
    streams_[index].refill.begin(transfer, now(), !first && transfer.capacity == DmaTransfer::fifo_size);
    watch_locks(index);
  }
}

/// Serves one request.
void Dma::move_items(unsigned index, u32 count, bool last) {
  DmaTransfer& transfer = streams_[index].transfer;
  const u32 done_before = transfer.done;
  const u32 far_before = transfer.far_done;
  while (count-- != 0 && bit(enabled_, index)) check(index, transfer.move_item(ports_));
  count_items(index, done_before);
  if (!bit(enabled_, index)) return;
  if (streams_[index].stopping) {
    finish(index);
  } else if (transfer.done < transfer.total) {
    follow_refill(index, far_before, now(), 0);
    if (last && get(SxCR["PFCTRL"], index) != 0) finish(index);
  } else if (get(SxCR["CIRC"], index) != 0) {
    flag(index, complete);
    value(SxCR, index) ^= get(SxCR["DBM"], index) << SxCR["CT"].low;
    begin_buffer(index, false);
  } else {
    finish(index);
  }
}

void Dma::count_items(unsigned index, u32 done_before) {
  const DmaTransfer& transfer = streams_[index].transfer;
  const u32 left = transfer.total - std::min(transfer.total, transfer.done);
  value(SxNDTR, index) = left >> std::min(get(SxCR["PSIZE"], index), 2U);
  if (2 * done_before < transfer.total && 2 * transfer.done >= transfer.total) flag(index, half_done);
}

/// Software that clears EN ends the transfer in the same way as its last item does.
void Dma::finish(unsigned index) {
  check(index, streams_[index].transfer.flush(ports_));
  if (bit(enabled_, index)) stop(index, complete);
}

void Dma::stop(unsigned index, u32 flags) {
  enabled_ &= ~(1U << index);
  set(SxCR["EN"], 0, index);
  if (grant_.stream == index) grant_.stream = nobody;
  Stream& stream = streams_[index];
  stream.stopping = false;
  if (stream.refill.timed()) {
    stream.refill.end();
    watch_locks(index);
  }
  if (observer_ != nullptr) observer_->stream_switched(first_stream_id_ + index, now(), false);
  flag(index, flags);
}

void Dma::fail(unsigned index, u32 flags, std::string_view cause, std::optional<u32> address) {
  stop(index, flags);
  streams_[index].failure = Finding{.message = std::string(cause), .address = address};
  report_failure(index);
}

void Dma::report_failure(unsigned index) {
  const Stream& stream = streams_[index];
  if (!stream.failure) return;
  context().findings.hazard_from(
      stream.origin, "dma-error",
      fmt::format("{} stream {} stopped: {}", name(), index, stream.failure->message),
      stream.failure->address);
}

/// A state does not say why a stream has stopped, but its registers show whether an error did it.
void Dma::recall_failure(unsigned index) {
  Stream& stream = streams_[index];
  const bool flagged = ((value(LISR, index / 4) >> flags_shift[index]) & transfer_error) != 0;
  const u32 buffer = ccm.holds(value(SxPAR, index)) ? value(SxPAR, index) : value(SxM0AR, index);
  const bool tried_ccm = ccm.holds(buffer) && stream.transfer.total != 0;
  if (bit(enabled_, index) || !(flagged || tried_ccm)) return stream.failure.reset();
  if (stream.failure) return;
  stream.failure = tried_ccm ? Finding{.message = std::string(buffer_in_ccm), .address = buffer}
                             : Finding{.message = "it met a transfer error before the state was saved"};
}

/// The stream goes on, and no data is lost.
void Dma::underrun(unsigned index) {
  flag(index, fifo_error);
  if (streams_[index].transfer.done == 0 || std::exchange(streams_[index].underran, true)) return;
  context().findings.hazard_from(
      streams_[index].origin, "dma-underrun",
      fmt::format("{} stream {} had to wait for memory, so a pixel was late: turn its FIFO on, with "
                  "a threshold of a half and bursts of 8 bytes",
                  name(), index));
}

void Dma::check(unsigned index, DmaTransfer::Error error) {
  if (!error) return;
  constexpr u32 region_size = 0x10000;
  const u32 region = error.address - error.address % region_size;
  fail(index, transfer_error,
       ccm.holds(region)
           ? std::string(buffer_in_ccm)
           : fmt::format("it cannot make its access in {:#010x}-{:#010x}{}", region, region + region_size - 1,
                         ports_.unrestricted ? "" : "; DMA1 only moves between APB1 and memory"),
       error.address);
}

void Dma::flag(unsigned index, u32 flags) {
  value(LISR, index / 4) |= flags << flags_shift[index];
  publish_interrupt(index);
}

void Dma::publish_interrupt(unsigned index) {
  // Each enable bit in SxCR is one place below its flag.
  const u32 enables = (value(SxCR, index) & interrupt_enables) << 1 | get(SxFCR["FEIE"], index) * fifo_error;
  const bool level = ((value(LISR, index / 4) >> flags_shift[index]) & enables) != 0;
  Stream& stream = streams_[index];
  if (std::exchange(stream.interrupting, level) != level) stream.interrupt(level);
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
  for (Stream& stream : streams_) {
    archive(stream.transfer, stream.refill, stream.programmed_count, stream.ready, stream.interrupting,
            stream.stopping);
  }
  archive(always_, enabled_, clocked_, scheduled_, grant_.stream, grant_.request, grant_.start,
          grant_.landing, grant_.latency, grant_.rest, grant_.uses_ahb1, run_.items, run_.period, ahb1_used_,
          ahb1_free_, booked_stream_, last_booked_, watching_stream_);
  archive.require(
      std::max({grant_.stream, booked_stream_, watching_stream_}) <= nobody && enabled_ >> nobody == 0,
      "a DMA stream");
  if (!archive.loading()) return;
  require_no_reserved_bits(archive);
  for (unsigned index = 0; index < stream_count; ++index) {
    const Stream& stream = streams_[index];
    archive.require(stream.programmed_count <= SxNDTR["NDT"].mask() && archive.is_near(stream.ready) &&
                        (!bit(enabled_, index) || stream.transfer.is_possible()),
                    "a DMA transfer");
    recall_failure(index);
  }
  archive.require(archive.is_near(ahb1_free_) && always_.demand().period == 1 &&
                      (last_booked_ == 0 || booked_stream_ != nobody) && is_possible_grant(),
                  "a DMA grant");
  attach_run();
}

bool Dma::is_possible_grant() const {
  const bool granted = grant_.stream != nobody;
  if (granted != scheduled_ || granted != (scheduler().due(landing_event_) != never)) return false;
  if (!granted) return run_.items == 0;
  const DmaTransfer& transfer = streams_[grant_.stream].transfer;
  if (!bit(enabled_, grant_.stream) || transfer.total == 0 ||
      grant_.request >= requests(grant_.stream).size() || grant_.latency - 1 >= UINT16_MAX ||
      grant_.rest > UINT16_MAX) {
    return false;
  }
  const Block* block = ports_.bus.find(transfer.paced.address);
  return run_.items == 0 || (block != nullptr && block->role == Block::Role::port && is_plain(transfer) &&
                             Gpio::is_output_register(transfer.paced.address - block->base) &&
                             run_.items < transfer.items_left());
}

}  // namespace beamsim::stm32f4
