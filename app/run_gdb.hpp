#pragma once

#include "app/run_files.hpp"
#include "sim/debug/gdb/gdb_server.hpp"
#include "sim/session/batch.hpp"

namespace beamsim {

/// Waits for GDB, and runs as it says until it has left or a limit of `options` is reached. False if the run
/// is not to go on, as it was killed or interrupted.
bool run_under_gdb(GdbServer& server, Session& session, const BatchOptions& options, RunFiles& files);

}  // namespace beamsim
