#pragma once

#include "sim/debug/gdb/gdb_stub.hpp"
#include "sim/host/socket.hpp"

namespace beamsim {

/// Serves one GDB at a time, on the loopback address only. It has no thread of its own.
class GdbServer : NonCopyable {
 public:
  /// Port 0 is any that is free. Throws `UserError`.
  explicit GdbServer(u16 port);
  ~GdbServer() { hang_up(); }

  /// "waiting for GDB: target extended-remote :4242".
  std::string invitation() const;

  /// Answers GDB, waiting at most `timeout` for it to speak, and does not stay much longer than a video
  /// frame. It carries out the commands, except that the caller must advance a debugger that is playing.
  void poll(Debugger& debugger, std::chrono::milliseconds timeout = {});
  /// The GDB that is connected, or null.
  GdbStub* client() { return stub_.get(); }
  /// Call it before the debugger is destroyed. The firmware is left as it is.
  void hang_up();
  /// GDB has killed the program, and not just left it.
  bool killed() const { return killed_; }

 private:
  /// Returns false if the connection must be closed.
  bool serve(Debugger& debugger, std::chrono::milliseconds timeout);

  LoopbackListener listener_;
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<GdbStub> stub_;
  bool killed_ = false;
};

}  // namespace beamsim
