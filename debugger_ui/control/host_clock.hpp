#pragma once

namespace beamsim::ui {

/// The host's time, which never goes back. It is a function, so that tests can supply a clock of their own.
using HostClock = double (*)();
double host_seconds();

}  // namespace beamsim::ui
