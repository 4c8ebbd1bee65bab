#pragma once

#include <functional>
#include <vector>

#include "base/types.hpp"

namespace beamsim {

enum class UsbSpeed { full, low };

/// A token, the data packet that follows it, and the handshake.
struct UsbTransaction {
  enum class Token : u8 { setup, out, in };
  enum class Reply : u8 { none, ack, nak, stall };

  Token token = Token::in;
  u8 address = 0;
  u8 endpoint = 0;
  // The host fills in the packet for SETUP and OUT. For IN the device does, and replies `ack`.
  bool data1 = false;
  std::vector<u8> data;
  Reply reply = Reply::none;

  template <class A>
  void serialize(A& archive) {
    archive(token, address, endpoint, data1, data, reply);
  }
};

/// How long a transaction with that much data holds the bus, bit stuffing aside.
constexpr double usb_transaction_seconds(UsbSpeed speed, size_t bytes, bool has_packet = true) {
  constexpr size_t token = 35;  // In bit times, each with its sync and end of packet.
  constexpr size_t empty_packet = 35;
  constexpr size_t handshake = 19;
  constexpr size_t turnaround = 6;
  const size_t packet = has_packet ? empty_packet + 8 * bytes + turnaround : 0;
  return static_cast<double>(token + turnaround + packet + handshake) /
         (speed == UsbSpeed::low ? 1.5e6 : 12e6);
}

/// Something at the far end of a USB cable. The cable is perfect: no packet is ever damaged.
class UsbDevice : NonCopyable {
 public:
  virtual ~UsbDevice() = default;

  virtual UsbSpeed speed() const = 0;
  /// A reset on the bus, or the loss of its host: back to address 0 and unconfigured.
  virtual void bus_reset() = 0;
  /// Answers, unless it is meant for another address or endpoint. `seconds` is the time since power-on.
  virtual void transact(UsbTransaction& transaction, double seconds) = 0;
};

/// A host controller's socket. Whoever plugs a device in owns it and saves its state.
class UsbSocket : NonCopyable {
 public:
  /// `changed` notifies the controller that the device was removed, inserted or replaced.
  explicit UsbSocket(std::function<void()> changed) : changed_(std::move(changed)) {}

  UsbDevice* device() const { return device_; }
  /// Null empties the socket.
  void plug(UsbDevice* device) {
    device_ = device;
    changed_();
  }
  /// Sets the device without notifying the controller, whose loaded state already accounts for it.
  void restore(UsbDevice* device) { device_ = device; }

 private:
  std::function<void()> changed_;
  UsbDevice* device_ = nullptr;
};

}  // namespace beamsim
