#include "sim/host/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <system_error>

namespace beamsim {
namespace {

void turn_on(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof on);
}

bool is_temporary(int error) { return error == EAGAIN || error == EINTR; }

void throw_on_failure(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
}

}  // namespace

Socket::~Socket() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool Socket::wait(std::chrono::milliseconds timeout) const {
  pollfd watched{descriptor_, POLLIN, 0};
  return poll(&watched, 1, static_cast<int>(timeout.count())) > 0;
}

// Each small packet waits for an answer, so none may be held back to be sent with the next.
Connection::Connection(int descriptor) : Socket(descriptor) { turn_on(descriptor, IPPROTO_TCP, TCP_NODELAY); }

bool Connection::receive(std::string& bytes) const {
  std::array<char, size_t{16} * kib> buffer;
  const ssize_t size = recv(descriptor(), buffer.data(), buffer.size(), 0);
  if (size < 0) return is_temporary(errno);
  bytes.append(buffer.data(), size);
  return size > 0;
}

bool Connection::send(std::string& bytes) const {
  if (bytes.empty()) return true;
  const ssize_t size = ::send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (size < 0) return is_temporary(errno);
  bytes.erase(0, size);
  return true;
}

LoopbackListener::LoopbackListener(u16 port)
    : Socket(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  throw_on_failure(descriptor());
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  turn_on(descriptor(), SOL_SOCKET, SO_REUSEADDR);
  throw_on_failure(bind(descriptor(), generic, size));
  throw_on_failure(listen(descriptor(), 1));
  throw_on_failure(getsockname(descriptor(), generic, &size));
  port_ = ntohs(address.sin_port);
}

std::unique_ptr<Connection> LoopbackListener::accept() const {
  const int accepted = accept4(descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  return accepted < 0 ? nullptr : std::make_unique<Connection>(accepted);
}

}  // namespace beamsim
