#include <algorithm>
#include <cstring>

#include "peripherals/samd21/usb/usb_host.hpp"
#include "peripherals/samd21/usb/usb_registers.hpp"

namespace beamsim::samd21 {

using namespace usb;
using Reply = UsbTransaction::Reply;
using Token = UsbTransaction::Token;

/// A bank's descriptor. It is read afresh for each use, since firmware may change it at any time.
class UsbHost::Descriptor {
 public:
  Descriptor(const UsbHost& host, unsigned pipe, unsigned bank)
      : memory_(host.memory_), address_(host.get(DESCADD) + (2 * pipe + bank) * descriptor_size) {
    const std::span<const u8> bytes = memory_.dma_view(address_);
    exists_ = bytes.size() >= descriptor_size;
    if (exists_) std::memcpy(words_.data(), bytes.data(), descriptor_size);
  }

  bool exists() const { return exists_; }
  u32 address() const { return address_; }
  u32 packet_size() const { return std::min(8U << get(PCKSIZE["SIZE"]), 1023U); }
  u32 get(const Field& field) const { return field.of(words_[field.offset / 4]); }

  void set(const Field& field, u32 to) {
    u32& word = words_[field.offset / 4];
    word = merge_bits(word, to << field.low, field.mask());
    memory_.dma_write(address_ + field.offset / 4 * 4, {reinterpret_cast<const u8*>(&word), sizeof word});
  }

 private:
  SystemMemory& memory_;
  u32 address_;
  bool exists_;
  std::array<u32, descriptor_size / 4> words_{};
};

namespace {

/// A bank is ready while it is full.
constexpr Field bank_ready(unsigned bank) { return bank == 0 ? PSTATUS["BK0RDY"] : PSTATUS["BK1RDY"]; }

}  // namespace

unsigned UsbHost::bank_of(unsigned pipe) const { return get(PCFG["BK"], pipe) & get(PSTATUS["CURBK"], pipe); }

bool UsbHost::is_ready(unsigned pipe) const {
  const u32 type = get(PCFG["PTYPE"], pipe);
  if (type == disabled || type > interrupt || get(PSTATUS["PFREEZE"], pipe) != 0) return false;
  return (get(bank_ready(bank_of(pipe)), pipe) == 0) == (get(PCFG["PTOKEN"], pipe) == in_token);
}

/// 0 for a pipe that may go again at once.
Cycle UsbHost::interval_of(unsigned pipe) const {
  const u32 setting = get(BINTERVAL, pipe);
  switch (get(PCFG["PTYPE"], pipe)) {
    case interrupt: return frame_length_ * std::max(setting, 1U);
    case isochronous: return frame_length_ << std::min(setting, 15U);
    default: return 0;
  }
}

void UsbHost::schedule_pipes() {
  if (pipe_on_bus_) return;
  Cycle soonest = never;
  for (unsigned pipe = 0; pipe < pipe_count; ++pipe) {
    PipeSchedule& schedule = schedules_[pipe];
    if (!sends_frames() || !is_ready(pipe)) {
      schedule.next = never;
    } else if (schedule.next == never) {
      schedule.next =
          interval_of(pipe) == 0 ? now() : frame_at_or_after(std::max(now(), schedule.not_before));
    }
    soonest = std::min(soonest, schedule.next);
  }
  scheduler().schedule(bus_free_, soonest);
}

void UsbHost::use_bus() {
  if (pipe_on_bus_) {
    const unsigned pipe = *pipe_on_bus_;
    pipe_on_bus_.reset();
    end_transaction(pipe);
  } else if (auto* first = std::ranges::min_element(schedules_, {}, &PipeSchedule::next);
             first->next <= now() && sends_frames()) {
    const auto pipe_number = static_cast<unsigned>(first - schedules_.data());
    *first = {.not_before = first->next + interval_of(pipe_number)};
    begin_transaction(pipe_number);
  }
  schedule_pipes();
  publish();
}

// The device answers at once, and the controller learns of it when the last bit has passed.
void UsbHost::begin_transaction(unsigned pipe) {
  const Descriptor common(*this, pipe, 0);
  const Descriptor bank(*this, pipe, bank_of(pipe));
  if (!common.exists() || !bank.exists()) return fail_access(pipe, bank.address());

  const u32 token = get(PCFG["PTOKEN"], pipe);
  transaction_ = {.token = token == setup_token ? Token::setup : (token == in_token ? Token::in : Token::out),
                  .address = static_cast<u8>(common.get(CTRL_PIPE["PDADDR"])),
                  .endpoint = static_cast<u8>(common.get(CTRL_PIPE["PEPNUM"])),
                  .data1 = token != setup_token && get(PSTATUS["DTGL"], pipe) != 0,
                  .data = {}};
  if (token != in_token) {
    const u32 total = bank.get(PCKSIZE["BYTE_COUNT"]);
    const u32 sent = std::min(bank.get(PCKSIZE["MULTI_PACKET_SIZE"]), total);
    const u32 size = std::min(total - sent, bank.packet_size());
    const u32 address = bank.get(ADDR["ADDR"]) + sent;
    const std::span<const u8> bytes = memory_.dma_view(address);
    if (bytes.size() < size) return fail_access(pipe, address);
    transaction_.data.assign(bytes.begin(), bytes.begin() + size);
  }

  UsbDevice& device = *socket_.device();
  if (has_clock()) device.transact(transaction_, context().seconds());
  const bool has_packet = token != in_token || transaction_.reply == Reply::ack;
  const double seconds = usb_transaction_seconds(device.speed(), transaction_.data.size(), has_packet);
  pipe_on_bus_ = pipe;
  scheduler().schedule(bus_free_, now() + std::max<Cycle>(context().clock.cycles_in(seconds), 1));
}

void UsbHost::end_transaction(unsigned pipe) {
  Descriptor bank(*this, pipe, bank_of(pipe));
  switch (transaction_.reply) {
    case Reply::ack:
      if (transaction_.token == Token::in) return take_packet(pipe, bank);
      return count_packet(pipe, bank);
    case Reply::nak:
      bank.set(STATUS_BK["ERRORFLOW"], 1);
      if (interval_of(pipe) != 0) set(PINTFLAG["TRFAIL"], 1, pipe);
      return;
    case Reply::stall: set(PINTFLAG["STALL"], 1, pipe); return set(PSTATUS["PFREEZE"], 1, pipe);
    default: return count_error(pipe, STATUS_PIPE["TOUTER"]);
  }
}

// For IN packets, BYTE_COUNT counts towards MULTI_PACKET_SIZE. The last packet is stored whole, even beyond
// that.
void UsbHost::take_packet(unsigned pipe, Descriptor& bank) {
  if (transaction_.data1 != (get(PSTATUS["DTGL"], pipe) != 0))
    return count_error(pipe, STATUS_PIPE["DTGLER"]);
  const u32 size = std::min<u32>(transaction_.data.size(), bank.packet_size());
  const u32 before = bank.get(PCKSIZE["BYTE_COUNT"]);
  const u32 address = bank.get(ADDR["ADDR"]) + before;
  if (size != 0 && !memory_.dma_write(address, std::span(transaction_.data).first(size))) {
    return fail_access(pipe, address);
  }
  set(PSTATUS["DTGL"], transaction_.data1 ? 0 : 1, pipe);
  bank.set(PCKSIZE["BYTE_COUNT"], before + size);
  if (size < bank.packet_size() || before + size >= bank.get(PCKSIZE["MULTI_PACKET_SIZE"])) complete(pipe);
}

// For OUT packets, MULTI_PACKET_SIZE counts towards BYTE_COUNT.
void UsbHost::count_packet(unsigned pipe, Descriptor& bank) {
  const u32 size = transaction_.data.size();
  const u32 sent = bank.get(PCKSIZE["MULTI_PACKET_SIZE"]) + size;
  set(PSTATUS["DTGL"], transaction_.data1 ? 0 : 1, pipe);
  if (transaction_.token == Token::setup) return complete(pipe);
  bank.set(PCKSIZE["MULTI_PACKET_SIZE"], sent);
  const bool more = sent < bank.get(PCKSIZE["BYTE_COUNT"]) || bank.get(PCKSIZE["AUTO_ZLP"]) != 0;
  if (size < bank.packet_size() || !more) complete(pipe);
}

void UsbHost::complete(unsigned pipe) {
  const unsigned bank = bank_of(pipe);
  const Field done = bank == 0 ? PINTFLAG["TRCPT0"] : PINTFLAG["TRCPT1"];
  set(transaction_.token == Token::setup ? PINTFLAG["TXSTP"] : done, 1, pipe);
  set(bank_ready(bank), transaction_.token == Token::in ? 1 : 0, pipe);
  if (get(PCFG["BK"], pipe) != 0) set(PSTATUS["CURBK"], bank ^ 1, pipe);
}

void UsbHost::count_error(unsigned pipe, const Field& cause) {
  constexpr Field count = STATUS_PIPE["ERCNT"];
  Descriptor common(*this, pipe, 0);
  common.set(cause, 1);
  if (common.get(count) < common.get(CTRL_PIPE["PERMAX"])) {
    return common.set(count, std::min(common.get(count) + 1, low_bits(count.width)));
  }
  set(PINTFLAG["PERR"], 1, pipe);
  set(PSTATUS["PFREEZE"], 1, pipe);
}

void UsbHost::fail_access(unsigned pipe, u32 address) {
  context().findings.hazard_from(origin_, "dma-error", "a USB pipe's descriptor or buffer is not in SRAM",
                                 address);
  set(PSTATUS["PFREEZE"], 1, pipe);
  raise(flag(INTFLAG["RAMACER"]));
}

}  // namespace beamsim::samd21
