#include "peripherals/devices/usb/hid_device.hpp"

#include <algorithm>
#include <utility>

#include "peripherals/core/archive.hpp"

namespace beamsim {

using Reply = UsbTransaction::Reply;
using Token = UsbTransaction::Token;

namespace {

constexpr u8 control_packet_size = 8;
constexpr u8 report_endpoint = 1;
constexpr u8 to_host = 0x80;  // In an endpoint address and in bmRequestType.
constexpr u8 name_string = 1;
constexpr u8 poll_interval_ms = 10;
constexpr double idle_unit_seconds = 0.004;
constexpr u8 keyboard_idle_rate = 125;  // The 500 ms that HID 1.11 recommends.
/// Beyond this the host has stopped listening, and the oldest changes are merged.
constexpr size_t max_waiting_changes = 64;

/// bmRequestType and bRequest together (USB 2.0 section 9.4, HID 1.11 section 7).
enum class Request : u16 {
  get_device_status = 0x8000,
  get_interface_status = 0x8100,
  get_endpoint_status = 0x8200,
  clear_endpoint_halt = 0x0201,
  set_endpoint_halt = 0x0203,
  set_address = 0x0005,
  get_descriptor = 0x8006,
  get_class_descriptor = 0x8106,
  get_configuration = 0x8008,
  set_configuration = 0x0009,
  get_interface = 0x810a,
  get_report = 0xa101,
  get_idle = 0xa102,
  get_protocol = 0xa103,
  set_report = 0x2109,
  set_idle = 0x210a,
  set_protocol = 0x210b,
};

enum DescriptorType : u8 {
  device_type = 1,
  configuration_type = 2,
  string_type = 3,
  interface_type = 4,
  endpoint_type = 5,
  hid_type = 0x21,
  report_type = 0x22,
};

constexpr u8 low(size_t word) { return static_cast<u8>(word); }
constexpr u8 high(size_t word) { return static_cast<u8>(word >> 8); }

}  // namespace

struct HidDevice::Setup {
  Request request;
  u16 value;
  u16 index;
  u16 length;
};

void HidDevice::set_button(u8 code, bool down) {
  changes_.push_back({code, down});
  while (changes_.size() > (configured() ? max_waiting_changes : 0)) apply_changes();
}

u32 HidDevice::held_bits() const {
  u32 mask = 0;
  for (const u8 code : held_) mask |= code < 32 ? 1U << code : 0;
  return mask;
}

// Takes changes up to the first that would undo another.
void HidDevice::apply_changes() {
  Bytes changed;
  auto change = changes_.begin();
  for (; change != changes_.end(); ++change) {
    const bool is_held = std::ranges::count(held_, change->code) != 0;
    if (is_held == change->down) continue;
    if (std::ranges::count(changed, change->code) != 0) break;
    changed.push_back(change->code);
    if (change->down) {
      held_.push_back(change->code);
    } else {
      std::erase(held_, change->code);
    }
    unreported_ = true;
  }
  changes_.erase(changes_.begin(), change);
}

void HidDevice::bus_reset() {
  while (!changes_.empty()) apply_changes();
  address_ = next_address_ = configuration_ = 0;
  idle_rate_ = model_.protocol == BootProtocol::keyboard ? keyboard_idle_rate : 0;
  protocol_ = 1;
  stage_ = Stage::stalled;
}

void HidDevice::transact(UsbTransaction& transaction, double seconds) {
  if (transaction.address != address_) return;
  if (transaction.endpoint == 0 && transaction.token == Token::setup) {
    ++activity_.requests;
    begin_control(transaction);
  } else if (transaction.endpoint == 0) {
    continue_control(transaction);
  } else if (transaction.endpoint == report_endpoint && transaction.token == Token::in && configured()) {
    ++activity_.polls;
    send_report(transaction, seconds);
  }
}

void HidDevice::send_report(UsbTransaction& transaction, double seconds) {
  if (halted_) {
    transaction.reply = Reply::stall;
    return;
  }
  apply_changes();
  const bool repeat = idle_rate_ != 0 && seconds - reported_at_ >= idle_rate_ * idle_unit_seconds;
  if (!unreported_ && !repeat && !has_new_report()) {
    transaction.reply = Reply::nak;
    return;
  }
  unreported_ = false;
  reported_at_ = seconds;
  transaction.data = activity_.last_report = take_report();
  ++activity_.reports;
  transaction.data1 = report_data1_;
  report_data1_ = !report_data1_;
  transaction.reply = Reply::ack;
}

// A SETUP is always acknowledged. A request that is not understood stalls its next stage.
void HidDevice::begin_control(UsbTransaction& transaction) {
  const Bytes& data = transaction.data;
  if (data.size() != 8) return;
  const auto word = [&](size_t high_byte, size_t low_byte) {
    return static_cast<u16>(data[high_byte] << 8 | data[low_byte]);
  };
  const Setup setup{Request{word(0, 1)}, word(3, 2), word(5, 4), word(7, 6)};

  transaction.reply = Reply::ack;
  next_address_ = address_;
  control_data1_ = true;
  stage_ = Stage::stalled;
  if (auto bytes = answer(setup)) {
    answer_ = std::move(*bytes);
    answer_.resize(std::min<size_t>(answer_.size(), setup.length));
    stage_ = (data[0] & to_host) != 0 && setup.length != 0 ? Stage::sending : Stage::receiving;
  }
}

void HidDevice::continue_control(UsbTransaction& transaction) {
  const bool in = transaction.token == Token::in;
  if (stage_ == Stage::stalled || (stage_ == Stage::sent && in)) {
    transaction.reply = Reply::stall;
    return;
  }
  transaction.reply = Reply::ack;
  if (stage_ == Stage::receiving) {
    if (!in) return;  // The only data that comes this way is for the keyboard's lamps.
    transaction.data1 = true;
    address_ = next_address_;
    stage_ = Stage::stalled;
  } else if (in) {
    const auto end = answer_.begin() + std::min<std::ptrdiff_t>(std::ssize(answer_), control_packet_size);
    transaction.data.assign(answer_.begin(), end);
    transaction.data1 = control_data1_;
    control_data1_ = !control_data1_;
    answer_.erase(answer_.begin(), end);
    if (transaction.data.size() < control_packet_size) stage_ = Stage::sent;
  } else {
    stage_ = Stage::stalled;  // The status stage, which may cut the data short.
  }
}

std::optional<HidDevice::Bytes> HidDevice::answer(const Setup& setup) {
  const bool for_reports = setup.index == (to_host | report_endpoint);
  switch (setup.request) {
    case Request::get_device_status:
    case Request::get_interface_status: return Bytes{0, 0};
    case Request::get_endpoint_status: return Bytes{static_cast<u8>(for_reports && halted_), 0};
    case Request::get_descriptor:
    case Request::get_class_descriptor: return descriptor(high(setup.value), low(setup.value));
    case Request::get_configuration: return Bytes{configuration_};
    case Request::get_interface: return Bytes{0};
    case Request::get_idle: return Bytes{idle_rate_};
    case Request::get_protocol: return Bytes{protocol_};
    case Request::get_report: apply_changes(); return take_report();

    case Request::set_address: next_address_ = bits(setup.value, 6, 0); break;
    case Request::set_idle: idle_rate_ = high(setup.value); break;
    case Request::set_protocol: protocol_ = low(setup.value); break;  // Both have the same reports.
    case Request::set_report: break;
    case Request::set_configuration:
      if (setup.value > 1) return std::nullopt;
      configuration_ = low(setup.value);
      halted_ = report_data1_ = false;
      unreported_ = !held_.empty();
      break;
    case Request::clear_endpoint_halt:
    case Request::set_endpoint_halt:
      if (!for_reports) break;
      halted_ = setup.request == Request::set_endpoint_halt;
      report_data1_ = false;
      break;
    default: return std::nullopt;
  }
  return Bytes{};
}

std::optional<HidDevice::Bytes> HidDevice::descriptor(u8 type, u8 index) const {
  const u8 name = style_ == HidStyle::generic ? name_string : 0;
  const size_t report_length = model_.report_descriptor.size();
  const u8 boot_subclass = model_.protocol == BootProtocol::none ? 0 : 1;
  // clang-format off
  Bytes configuration{
      9, configuration_type, 34, 0, /* interfaces */ 1, /* number */ 1, 0, /* bus-powered */ 0x80, /* 100 mA */ 50,
      9, interface_type, 0, 0, /* endpoints */ 1, /* HID */ 3, boot_subclass, static_cast<u8>(model_.protocol), 0,
      9, hid_type, /* version */ 0x11, 0x01, 0, 1, report_type, low(report_length), high(report_length),
      7, endpoint_type, to_host | report_endpoint, /* interrupt */ 3, model_.report_size, 0, poll_interval_ms};
  Bytes device{
      18, device_type, /* USB 1.1 */ 0x10, 0x01, /* class by interface */ 0, 0, 0, control_packet_size,
      low(model_.vendor), high(model_.vendor), low(model_.product), high(model_.product),
      /* release */ 0x00, 0x01, /* strings */ 0, name, 0, /* configurations */ 1};
  // clang-format on
  switch (type) {
    case device_type: return device;
    case configuration_type: return configuration;
    case string_type: return name != 0 ? string_descriptor(index) : std::nullopt;
    case hid_type: return Bytes(configuration.begin() + 18, configuration.begin() + 27);
    case report_type: return Bytes(model_.report_descriptor.begin(), model_.report_descriptor.end());
    default: return std::nullopt;
  }
}

std::optional<HidDevice::Bytes> HidDevice::string_descriptor(u8 index) const {
  constexpr u16 us_english = 0x0409;
  if (index == 0) return Bytes{4, string_type, low(us_english), high(us_english)};
  if (index != name_string) return std::nullopt;
  Bytes bytes{low(2 + 2 * model_.name.size()), string_type};
  for (const char letter : model_.name) bytes.insert(bytes.end(), {static_cast<u8>(letter), 0});
  return bytes;
}

void HidDevice::serialize(Archive& archive) {
  archive(held_, changes_, unreported_, address_, next_address_, configuration_, idle_rate_, protocol_,
          halted_, report_data1_, reported_at_, stage_, answer_, control_data1_);
  archive(activity_.requests, activity_.polls, activity_.reports, activity_.last_report);
}

}  // namespace beamsim
