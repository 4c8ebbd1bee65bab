#pragma once

#include "sim/analysis/run_result.hpp"

/// What `--profile` and `--blame` add to the summary.
namespace beamsim {

/// A line of the summary.
std::string field(std::string_view label, std::string_view text);
/// Empty without a profile.
std::string profile_summary(const RunResult& result);
/// A few lines on where that line's cycles went. Empty if that is not known.
std::string blame_summary(const RunResult& result, const LineWork& work);
/// All that is known of one line. The text's first line is its title.
std::string blame_tables(const BlamedLine& line, const Image& image);

}  // namespace beamsim
