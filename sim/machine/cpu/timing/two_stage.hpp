#pragma once

#include "sim/machine/cpu/timing/pipeline.hpp"

namespace beamsim {

/// `Pipeline::advance` for the Cortex-M0+. Nothing overlaps in its two stages, so an instruction's cost is
/// that of table 3-1 in its manual (DDI 0484), and all that is carried on is whether to fetch afresh.
StepCost advance_two_stages(Pipeline& pipeline, const Instruction& in, Outcome outcome);

}  // namespace beamsim
