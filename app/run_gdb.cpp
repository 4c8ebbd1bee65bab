#include "app/run_gdb.hpp"

#include "sim/host/signals.hpp"
#include "sim/host/terminal.hpp"

namespace beamsim {

bool run_under_gdb(GdbServer& server, Session& session, const BatchOptions& options, RunFiles& files) {
  using namespace std::chrono_literals;
  Debugger debugger(session);
  tell_user(server.invitation());
  bool visited = false;
  while (!is_interrupted()) {
    const bool at_limit =
        !debugger.in_past() && (session.counts().frames >= options.frames.value_or(never) ||
                                (options.seconds && session.counts().seconds >= *options.seconds));
    const bool playing = debugger.playing() && !at_limit;
    if (playing) {
      debugger.advance();
    } else {
      std::fflush(session.options().console);
    }
    if (debugger.in_past()) {
      session.speaker().take();  // A replay makes the sound again, and the file has it already.
    } else {
      files.update();
    }
    if (debugger.playing() && at_limit && server.client() != nullptr) server.client()->announce_exit(0);

    server.poll(debugger, playing ? 0ms : 100ms);
    const GdbStub* client = server.client();
    visited |= client != nullptr && client->state() != GdbStub::State::silent;
    // GDB takes it badly if the line goes dead after an exit, and after a kill it may start the program
    // again.
    if (visited && (client == nullptr || client->state() == GdbStub::State::detached)) break;
  }
  server.hang_up();
  return !server.killed() && !is_interrupted();
}

}  // namespace beamsim
