#include "sim/testing/advice/advisor.hpp"

#include <algorithm>

#include "sim/testing/advice/move_trials.hpp"

namespace beamsim {
namespace {

/// The tightest line, and the tightest that does other work: in the other half of a row, or far from it.
/// A line that uses under a quarter of its budget needs no advice.
std::vector<LineWork> lines_to_advise_on(const RunResult& result) {
  constexpr unsigned neighbourhood = 32;
  if (!result.timing.tightest) return {};
  const LineName& tightest = result.timing.tightest->name;
  std::vector<LineWork> lines{*result.timing.tightest};
  for (const auto& [number, line] : result.profile->lines.worst) {
    const LineName& name = line.work.name;
    const bool differs =
        name.half != tightest.half || number - tightest.line + neighbourhood > 2 * neighbourhood;
    if (!name.in_picture || !differs) continue;
    if (lines.size() == 1) lines.push_back(line.work);
    if (line.work.slack() < lines.back().slack()) lines.back() = line.work;
  }
  std::erase_if(lines, [](const LineWork& line) { return 4 * line.cycles < line.budget; });
  return lines;
}

}  // namespace

Advisor::Advisor(Session& session) : session_(session) {
  // An extension may write files or run commands each time that it is run.
  if (!session.options().profile || session.image().symbols.empty() || session.extension() != nullptr) return;
  packer_.emplace(session.machine());
  update();
}

void Advisor::update() {
  constexpr size_t max_checkpoints = 64;
  const u64 frame = session_.monitor().frame_number();
  if (!packer_) return;
  // Start-up can take as long as dozens of frames, so one comes straight after it.
  const auto frame_after = [&](const Checkpoint& last) {
    return last.frame + (last.frame == 0 ? 1 : frames_apart_);
  };
  if (!checkpoints_.empty() && frame < frame_after(checkpoints_.back())) return;
  if (checkpoints_.size() == max_checkpoints) {
    for (size_t i = 1; i < max_checkpoints / 2; ++i) checkpoints_[i] = std::move(checkpoints_[2 * i]);
    checkpoints_.resize(max_checkpoints / 2);
    frames_apart_ *= 2;
  }
  checkpoints_.push_back({frame, packer_->pack(session_.machine())});
}

void Advisor::add_to(RunResult& result) {
  if (!packer_) return;
  std::vector<LineToShorten> lines;
  for (const LineWork& line : lines_to_advise_on(result)) {
    const auto later = std::ranges::lower_bound(checkpoints_, line.frame, {}, &Checkpoint::frame);
    const Checkpoint& before = later == checkpoints_.begin() ? *later : later[-1];
    lines.push_back({line, packer_->unpack(before.state)});
  }
  result.advice = try_moves(session_, std::move(lines), result.what_if);
}

}  // namespace beamsim
