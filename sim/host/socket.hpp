#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "base/types.hpp"

namespace beamsim {

/// A TCP socket that blocks only in `wait`.
class Socket : NonCopyable {
 public:
  ~Socket();

  /// Returns true as soon as there are bytes to receive or a connection to accept.
  bool wait(std::chrono::milliseconds timeout) const;

 protected:
  explicit Socket(int descriptor) : descriptor_(descriptor) {}

  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

/// Both functions return false once the other end has gone.
class Connection : public Socket {
 public:
  /// Takes over the descriptor.
  explicit Connection(int descriptor);

  /// Appends what has arrived, which may be nothing.
  bool receive(std::string& bytes) const;
  /// Sends as much as the host takes now, and removes that from `bytes`.
  bool send(std::string& bytes) const;
};

/// Listens on 127.0.0.1, so that no other computer can connect.
class LoopbackListener : public Socket {
 public:
  /// Port 0 is any that is free. Throws `std::system_error`.
  explicit LoopbackListener(u16 port);

  u16 port() const { return port_; }
  /// Returns null if nobody is waiting.
  std::unique_ptr<Connection> accept() const;

 private:
  u16 port_ = 0;
};

}  // namespace beamsim
