#pragma once

#include "sim/session/state/state_format.hpp"

namespace beamsim::state_format {

/// Releases 0.1.0 and 0.2.0 told boards, registers and events apart by their position alone. This gives each
/// the name under which later releases save it. Throws `UserError` if a section is too short.
void name_positional_parts(Sections& sections);

}  // namespace beamsim::state_format
