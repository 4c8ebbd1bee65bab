#pragma once

namespace beamsim {

/// From now on Ctrl-C, SIGTERM and SIGHUP only make `is_interrupted` true, so that a run can end in good
/// order. A deliberate second Ctrl-C ends the program at once. SIGHUP stays ignored under `nohup`.
void catch_interruptions();
bool is_interrupted();

}  // namespace beamsim
