// How the OTG core moves data: channels post requests, the bus serves them one at a time, and what comes
// back is announced through the receive FIFO.

#include <utility>

#include "peripherals/stm32f4/usb/usb_otg.hpp"

namespace beamsim::stm32f4 {

using namespace otg;
using Reply = UsbTransaction::Reply;
using Token = UsbTransaction::Token;

namespace {

constexpr u32 words_for(size_t bytes) { return static_cast<u32>((bytes + 3) / 4); }

}  // namespace

// Channels.

bool UsbOtg::is_in(unsigned channel) const { return get(HCCHAR["EPDIR"], channel) != 0; }

bool UsbOtg::is_periodic(unsigned channel) const {
  const EndpointType type{get(HCCHAR["EPTYP"], channel)};
  return type == EndpointType::interrupt || type == EndpointType::isochronous;
}

u32 UsbOtg::channel_interrupts() const {
  u32 pending = 0;
  for (unsigned channel = 0; channel < channel_count_; ++channel) {
    if ((value(HCINT, channel) & value(HCINTMSK, channel)) != 0) pending |= 1U << channel;
  }
  return pending;
}

void UsbOtg::write_channel(u32 offset, u32 data, u32 lanes) {
  const unsigned channel = (offset - HCCHAR.offset) / channel_stride;
  store(offset, data, lanes);
  if (offset == HCINT.at(channel)) {
    value(HCINT, channel) &= ~data;
  } else if (offset == HCTSIZ.at(channel)) {
    channels_[channel].finished = false;
    drop_requests(channel);
  } else if (offset == HCCHAR.at(channel)) {
    const bool enable = HCCHAR["CHENA"].of(data) != 0;
    if (!HCCHAR["CHDIS"].of(data)) {
      if (enable) enable_channel(channel);
    } else if (enable || get(HCCHAR["CHENA"], channel)) {
      set(HCCHAR["CHDIS"], 1, channel);
      channels_[channel].halting = true;
      drop_requests(channel);
    }
  }
}

// Each write of CHENA asks for one IN packet. An OUT packet is asked for by writing its last word.
void UsbOtg::enable_channel(unsigned channel) {
  set(HCCHAR["CHENA"], 1, channel);
  set(HCCHAR["CHDIS"], 0, channel);
  if (is_in(channel) || get(HCTSIZ["XFRSIZ"], channel) == 0) post_request(channel, {});
}

void UsbOtg::post_request(unsigned channel, std::vector<u8> data) {
  auto& queue = requests_[is_periodic(channel) ? 1 : 0];
  if (channels_[channel].finished || queue.size() == queue_depth) return;
  queue.push_back({static_cast<u8>(channel), std::move(data)});
}

void UsbOtg::drop_requests(unsigned channel) {
  for (auto& queue : requests_) std::erase_if(queue, [&](const Request& r) { return r.channel == channel; });
  channels_[channel].packet.clear();
  channels_[channel].unqueued = get(HCTSIZ["XFRSIZ"], channel);
}

// A halt waits for the channel's transaction to end. On an IN channel it also queues behind received data.
void UsbOtg::finish_halts() {
  for (unsigned channel = 0; channel < channel_count_; ++channel) {
    if (!channels_[channel].halting || (on_bus_ && bus_channel_ == channel)) continue;
    if (!is_in(channel)) {
      mark_halted(channel);
    } else if (receive_fifo_fits(1)) {
      push_status(channel, PacketStatus::halted);
    } else {
      continue;
    }
    channels_[channel].halting = false;
  }
}

void UsbOtg::mark_halted(unsigned channel) {
  set(HCCHAR["CHENA"], 0, channel);
  set(HCCHAR["CHDIS"], 0, channel);
  set(HCINT["CHH"], 1, channel);
}

// A periodic channel is ready for its next transfer at once. The others stay enabled until they are halted.
void UsbOtg::mark_complete(unsigned channel) {
  set(HCINT["XFRC"], 1, channel);
  if (is_periodic(channel)) set(HCCHAR["CHENA"], 0, channel);
}

// FIFOs.

u32 UsbOtg::fifo_words(u32 configured) const {
  const u32 ram_words = variant_ == Variant::fs ? 320 : 1024;
  return std::min(configured, ram_words);
}

u32 UsbOtg::transmit_depth(bool periodic) const {
  return fifo_words(periodic ? get(HPTXFSIZ["PTXFD"]) : get(HNPTXFSIZ["NPTXFD"]));
}

u32 UsbOtg::transmit_space(bool periodic) const {
  u32 used = 0;
  for (const Request& request : requests_[periodic ? 1 : 0]) used += words_for(request.data.size());
  for (unsigned channel = 0; channel < channel_count_; ++channel) {
    const auto& packet = channels_[channel].packet;
    if (!packet.empty() && is_periodic(channel) == periodic) used += words_for(packet.size());
  }
  return transmit_depth(periodic) - std::min(used, transmit_depth(periodic));
}

// HNPTXSTS and HPTXSTS have one layout.
u32 UsbOtg::transmit_status(bool periodic) const {
  const auto& queue = requests_[periodic ? 1 : 0];
  return place(HPTXSTS["PTXFSAVL"], transmit_space(periodic)) |
         place(HPTXSTS["PTXQSAV"], queue_depth - queue.size()) |
         place(HPTXSTS["CHNUM"], queue.empty() ? 0 : queue.front().channel);
}

bool UsbOtg::transmit_fifo_is_empty(bool periodic) const {
  const bool completely = (periodic ? get(GAHBCFG["PTXFELVL"]) : get(GAHBCFG["TXFELVL"])) != 0;
  return transmit_space(periodic) >= transmit_depth(periodic) / (completely ? 1 : 2);
}

void UsbOtg::push_transmit_word(unsigned channel, u32 word) {
  Channel& state = channels_[channel];
  const u32 size = std::min(get(HCCHAR["MPSIZ"], channel), state.unqueued);
  if (!get(HCCHAR["CHENA"], channel) || is_in(channel) || size == 0) return;
  if (transmit_space(is_periodic(channel)) == 0) return;
  for (unsigned byte = 0; byte < 4; ++byte) state.packet.push_back(static_cast<u8>(word >> (8 * byte)));
  if (state.packet.size() < size) return;
  state.packet.resize(size);
  state.unqueued -= size;
  post_request(channel, std::exchange(state.packet, {}));
}

void UsbOtg::flush_transmit_fifo(bool periodic) {
  for (unsigned channel = 0; channel < channel_count_; ++channel) {
    if (!is_in(channel) && is_periodic(channel) == periodic) drop_requests(channel);
  }
}

bool UsbOtg::receive_fifo_fits(size_t words) const {
  return receive_fifo_.size() + words <= fifo_words(get(GRXFSIZ["RXFD"]));
}

void UsbOtg::push_status(unsigned channel, PacketStatus status, u32 details) {
  receive_fifo_.push_back(place(GRXSTSR["CHNUM"], channel) | place(GRXSTSR["PKTSTS"], status) | details);
}

u32 UsbOtg::pop_receive_word() {
  if (receive_fifo_.empty()) return 0;
  const u32 word = receive_fifo_.front();
  receive_fifo_.erase(receive_fifo_.begin());
  return word;
}

// An IN channel's interrupt is raised when its status is popped, so that the data is always read first.
u32 UsbOtg::pop_status() {
  const u32 word = pop_receive_word();
  const unsigned channel = GRXSTSR["CHNUM"].of(word);
  if (channel >= channel_count_) return word;
  switch (PacketStatus{GRXSTSR["PKTSTS"].of(word)}) {
    case PacketStatus::complete: mark_complete(channel); break;
    case PacketStatus::toggle_error: set(HCINT["DTERR"], 1, channel); break;
    case PacketStatus::halted: mark_halted(channel); break;
    default: break;
  }
  return word;
}

// The bus.

/// Returns when to try again, or `never` if only an access or the end of a transaction can make a difference.
Cycle UsbOtg::start_next_transaction() {
  if (on_bus_ || !frames_run() || (requests_[0].empty() && requests_[1].empty())) return never;
  const auto cycles_for = [&](size_t bytes, bool has_packet) {
    return context().clock.cycles_in(usb_transaction_seconds(port_speed(), bytes, has_packet));
  };
  const Cycle after_start_of_frame = frame_start_ + cycles_for(0, false);
  const Cycle next_frame = frame_start_ + frame_cycles_;
  if (now() < after_start_of_frame) return after_start_of_frame;

  Cycle retry = never;
  for (const bool periodic : {true, false}) {
    auto& queue = requests_[periodic ? 1 : 0];
    for (auto request = queue.begin(); request != queue.end();) {
      const unsigned channel = request->channel;
      const size_t bytes = is_in(channel) ? get(HCCHAR["MPSIZ"], channel) : request->data.size();
      const bool fits_frame = now() + cycles_for(bytes, true) <= next_frame;
      if (is_in(channel) && !receive_fifo_fits(words_for(bytes) + 2)) {  // With two status words.
        ++request;
      } else if (periodic ? get(HCCHAR["ODDFRM"], channel) != value(HFNUM) % 2 : !fits_frame) {
        retry = next_frame;
        if (!periodic) break;
        ++request;
      } else if (!fits_frame) {
        set(HCINT["FRMOR"], 1, channel);
        set(GINTSTS["IPXFR"], 1);
        request = queue.erase(request);
      } else {
        Request chosen = std::move(*request);
        queue.erase(request);
        start_transaction(std::move(chosen));
        return never;
      }
    }
  }
  return retry;
}

// The device answers now, since its answer sets the length. The channel hears of it at the end.
void UsbOtg::start_transaction(Request request) {
  const unsigned channel = request.channel;
  const Pid pid{get(HCTSIZ["DPID"], channel)};
  const Token outgoing = pid == Pid::setup ? Token::setup : Token::out;
  UsbTransaction transaction{.token = is_in(channel) ? Token::in : outgoing,
                             .address = static_cast<u8>(get(HCCHAR["DAD"], channel)),
                             .endpoint = static_cast<u8>(get(HCCHAR["EPNUM"], channel)),
                             .data1 = pid == Pid::data1,
                             .data = std::move(request.data)};
  if (phy_speed() != port_speed()) {
    context().findings.hazard_from(origin_, "usb-clock",
                                   name() +
                                       ".HCFG selects the wrong PHY clock for the device's speed, so it "
                                       "cannot answer: set FSLSPCS from HPRT.PSPD and reset the port again");
  } else if (socket_.device() != nullptr) {
    socket_.device()->transact(transaction, context().seconds());
  }
  const bool has_packet = transaction.token != Token::in || transaction.reply == Reply::ack;
  const double seconds = usb_transaction_seconds(port_speed(), transaction.data.size(), has_packet);
  scheduler().schedule(transaction_event_, now() + context().clock.cycles_in(seconds));
  on_bus_ = std::move(transaction);
  bus_channel_ = request.channel;
}

void UsbOtg::end_transaction() {
  if (!on_bus_) return;
  const UsbTransaction transaction = *std::exchange(on_bus_, std::nullopt);
  const unsigned channel = bus_channel_;
  switch (transaction.reply) {
    case Reply::none: set(HCINT["TXERR"], 1, channel); break;
    case Reply::nak: set(HCINT["NAK"], 1, channel); break;
    case Reply::stall: set(HCINT["STALL"], 1, channel); break;
    case Reply::ack:
      set(HCINT["ACK"], 1, channel);
      if (transaction.token == Token::in) {
        receive_packet(channel, transaction);
      } else if (count_packet(channel, transaction.data.size())) {
        mark_complete(channel);
      }
      return;
  }
  drop_requests(channel);
}

void UsbOtg::receive_packet(unsigned channel, const UsbTransaction& transaction) {
  const std::vector<u8>& data = transaction.data;
  const Pid pid = transaction.data1 ? Pid::data1 : Pid::data0;
  if (data.size() > get(HCCHAR["MPSIZ"], channel)) {
    set(HCINT["BBERR"], 1, channel);
  } else if (pid != Pid{get(HCTSIZ["DPID"], channel)}) {
    push_status(channel, PacketStatus::toggle_error);
  } else {
    push_status(channel, PacketStatus::data,
                place(GRXSTSR["BCNT"], data.size()) | place(GRXSTSR["DPID"], pid));
    for (size_t i = 0; i < data.size(); ++i) {
      if (i % 4 == 0) receive_fifo_.push_back(0);
      receive_fifo_.back() |= u32{data[i]} << (8 * (i % 4));
    }
    if (count_packet(channel, data.size())) push_status(channel, PacketStatus::complete);
  }
}

/// Takes a packet off the transfer, and says whether it was the last.
bool UsbOtg::count_packet(unsigned channel, size_t bytes) {
  const auto take = [&](const Field& field, u32 amount) {
    set(field, get(field, channel) - std::min(get(field, channel), amount), channel);
  };
  take(HCTSIZ["XFRSIZ"], static_cast<u32>(bytes));
  take(HCTSIZ["PKTCNT"], 1);
  const bool was_data1 = Pid{get(HCTSIZ["DPID"], channel)} == Pid::data1;
  set(HCTSIZ["DPID"], static_cast<u32>(was_data1 ? Pid::data0 : Pid::data1), channel);

  const bool last = get(HCTSIZ["PKTCNT"], channel) == 0 || bytes < get(HCCHAR["MPSIZ"], channel);
  if (last) {
    channels_[channel].finished = true;
    drop_requests(channel);
  }
  return last;
}

}  // namespace beamsim::stm32f4
