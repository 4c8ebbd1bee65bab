#include "sim/debug/gdb/gdb_server.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <cstring>

#include "base/user_error.hpp"

namespace beamsim {
namespace {

using namespace std::chrono_literals;

void turn_on(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof on);
}

bool wait_for(int socket, short event, std::chrono::milliseconds patience) {
  pollfd watched{socket, event, 0};
  return ::poll(&watched, 1, static_cast<int>(patience.count())) > 0;
}

bool is_passing(int error) { return error == EAGAIN || error == EINTR; }

}  // namespace

GdbServer::GdbServer(u16 port) : listener_(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  if (listener_ < 0) throw UserError(fmt::format("cannot wait for GDB: {}", std::strerror(errno)));
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  turn_on(listener_, SOL_SOCKET, SO_REUSEADDR);
  if (bind(listener_, generic, size) != 0 || listen(listener_, 1) != 0 ||
      getsockname(listener_, generic, &size) != 0) {
    const std::string cause = std::strerror(errno);
    close(listener_);
    throw UserError(
        fmt::format("cannot wait for GDB on 127.0.0.1:{}: {}; give --gdb another port", port, cause));
  }
  port_ = ntohs(address.sin_port);
}

GdbServer::~GdbServer() {
  hang_up();
  close(listener_);
}

std::string GdbServer::invitation() const {
  return fmt::format("waiting for GDB: target extended-remote :{}", port_);
}

void GdbServer::hang_up() {
  if (!stub_) return;
  send();
  killed_ = stub_->state() == GdbStub::State::killed;
  stub_.reset();
  close(connection_);
}

void GdbServer::accept_client(Debugger& debugger) {
  const int connection = accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (connection < 0) return;
  if (stub_) return void(close(connection));  // Or the second GDB would wait in silence.
  connection_ = connection;
  turn_on(connection_, IPPROTO_TCP, TCP_NODELAY);
  stub_ = std::make_unique<GdbStub>(debugger);
}

bool GdbServer::receive() {
  std::array<char, GdbStub::max_packet> bytes;
  const ssize_t size = recv(connection_, bytes.data(), bytes.size(), 0);
  if (size > 0) stub_->receive({bytes.data(), static_cast<size_t>(size)});
  return size > 0 || (size < 0 && is_passing(errno));
}

bool GdbServer::send() {
  if (stub_->output.empty()) return true;
  const ssize_t size = ::send(connection_, stub_->output.data(), stub_->output.size(), MSG_NOSIGNAL);
  if (size > 0) stub_->output.erase(0, size);
  return size >= 0 || is_passing(errno);
}

void GdbServer::poll(Debugger& debugger, std::chrono::milliseconds patience) {
  if (!stub_ && !wait_for(listener_, POLLIN, patience)) return;
  const auto deadline = std::chrono::steady_clock::now() + patience + 15ms;
  if (!stub_) accept_client(debugger);
  const bool was_silent = stub_ && stub_->state() == GdbStub::State::silent;
  while (stub_) {
    const bool working = debugger.moving() && !debugger.playing();
    if (working) debugger.advance();
    stub_->look();
    const bool answered = !stub_->output.empty();
    if (!send() || stub_->broken()) return hang_up();
    // A short script could come and go within one call, and the caller would wait for it for ever.
    if (was_silent && stub_->state() != GdbStub::State::silent) break;
    // One of the user's commands is many packets, and the next follows an answer at once.
    if (answered) patience = 2ms;
    if (std::chrono::steady_clock::now() > deadline) break;
    if (wait_for(connection_, POLLIN, debugger.moving() ? 0ms : patience)) {
      if (!receive()) return hang_up();
    } else if (!debugger.moving() || debugger.playing()) {
      break;
    }
  }
  if (stub_) accept_client(debugger);
}

}  // namespace beamsim
