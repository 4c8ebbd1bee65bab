#pragma once

namespace beamsim {

/// Carries out a command line, tells the user of any error, and returns the exit status.
int run_program(int argc, char** argv);

}  // namespace beamsim
