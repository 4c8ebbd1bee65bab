#include "sim/testing/advice/move_trials.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "peripherals/core/archive.hpp"
#include "sim/host/signals.hpp"
#include "sim/machine/cpu/passes.hpp"
#include "sim/testing/advice/placement.hpp"
#include "sim/testing/advice/what_if.hpp"

namespace beamsim {
namespace {

constexpr size_t max_symbols_tried = 4;

/// Less than this is not worth a change to the program.
i64 least_useful_saving(const LineWork& line) { return static_cast<i64>(line.budget / 250); }

/// Where it might be quicker, the easiest to arrange first.
std::vector<Placement> likely_placements(const MemoryMove& move) {
  using enum Placement;
  if (move.is_function) return {move.from == flash ? ram : flash};
  if (move.from == ccm) return {};
  if (move.from == flash) return {ram, ccm, sram2};
  return {ccm, move.from == ram ? sram2 : ram};
}

/// The machine that all the lines share. It must translate the firmware anew for each set of moves, which
/// takes longer than running a frame.
class TrialMachine {
 public:
  TrialMachine(Session& session, std::vector<MemoryMove> made)
      : session_(session),
        machine_(session.make_replay_machine()),
        made_(std::move(made)),
        room_(session, *machine_) {}

  Machine& machine() const { return *machine_; }
  const Image& image() const { return session_.image(); }

  bool has_moved(const Symbol& symbol) const {
    return std::ranges::any_of(made_,
                               [&](const MemoryMove& move) { return move.symbol.address == symbol.address; });
  }
  bool fits(const std::vector<MemoryMove>& moves) const {
    return !obstacle_to(after_those_made(moves), image(), room_);
  }
  void time_with(const std::vector<MemoryMove>& moves) {
    machine_->relocate(relocations_for(after_those_made(moves), image()));
  }
  void load(const std::string& state) {
    machine_->console().input().play(session_.input().events());
    load_state(state, *machine_);
  }

 private:
  std::vector<MemoryMove> after_those_made(const std::vector<MemoryMove>& moves) const {
    std::vector<MemoryMove> all = made_;
    all.insert(all.end(), moves.begin(), moves.end());
    return all;
  }

  Session& session_;
  std::unique_ptr<Machine> machine_;
  std::vector<MemoryMove> made_;
  Room room_;
};

/// The trials of one line.
class LineTrials : CpuObserver, FrameObserver, LineObserver {
 public:
  LineTrials(TrialMachine& shared, LineToShorten line)
      : shared_(shared),
        machine_(shared.machine()),
        timing_(timing_sources(machine_, shared.image())),
        state_(std::move(line.state)),
        line_(line.work) {
    timing_.observe(*this);
  }

  /// Moves the snapshot on to the start of the line's frame.
  void seek();
  /// The machine must be tracing, and have no moves of ours.
  void plan_single_moves();
  /// Null once all have been tried.
  const MemoryMove* untried_move() const;
  /// Tries the move that the machine is timing, if it is in this line's plan.
  void try_if_planned(const MemoryMove& move);
  /// Tries the best single moves together, and sums all up.
  MoveAdvice finish();

 private:
  /// What one run of the frame gave.
  struct Sample {
    std::optional<Cycle> work;
    i64 least_slack = INT64_MAX;
    bool hinders_dma = false;
  };
  struct SingleMove {
    MemoryMove move;
    std::optional<Sample> sample;
  };

  void frame_began() override { machine_.request_stop(); }
  void line_timed(const LineWork& work) override;
  void executed(Cycle start, std::span<const Executed> instructions) override;
  void passed(const Passes& passes) override;

  /// Runs until `count` of the monitor's frames reaches the line's.
  void run(u64 (Monitor::*count)() const, bool is_time_jump);
  Sample run_frame(const std::vector<MemoryMove>& moves);
  void record(const std::vector<MemoryMove>& moves, const Sample& sample);
  std::vector<MemoryMove> best_move_of_each() const;
  MoveAdvice advice() const;

  TrialMachine& shared_;
  Machine& machine_;
  LineTiming timing_;
  std::string state_;
  LineWork line_;

  std::map<const Symbol*, Cycle> prospects_;  // Roughly the most that moving each could save.
  std::vector<SingleMove> singles_;
  Sample sample_;
  Sample unmoved_;
  std::vector<MeasuredMoves> measured_;
};

void LineTrials::run(u64 (Monitor::*count)() const, bool is_time_jump) {
  constexpr double slice_seconds = 0.002;
  const Cycle give_up_at = line_.raised + line_.cycles + line_.budget * Monitor::max_lines;
  Monitor& monitor = machine_.console().monitor();
  shared_.load(state_);
  machine_.observe(timing_);
  monitor.observe(timing_);
  machine_.observe(*this);
  monitor.observe(*this);
  if (is_time_jump) machine_.announce_time_jump();
  machine_.context().findings.discard_after(0);
  while ((monitor.*count)() < line_.frame && machine_.now() < give_up_at && !machine_.exit_code() &&
         !is_interrupted())
    machine_.run_until(machine_.now() + machine_.context().clock.cycles_in(slice_seconds) + 1);
  timing_.CpuObserver::stop_observing();
  timing_.FrameObserver::stop_observing();
  CpuObserver::stop_observing();
  FrameObserver::stop_observing();
}

void LineTrials::seek() {
  run(&Monitor::frame_number, false);
  state_ = save_state(machine_);
}

LineTrials::Sample LineTrials::run_frame(const std::vector<MemoryMove>& moves) {
  sample_ = {};
  run(&Monitor::frames, true);
  sample_.hinders_dma = std::ranges::any_of(
      moves, [&](const MemoryMove& move) { return hinders_dma(move, machine_.context().findings.all()); });
  return sample_;
}

void LineTrials::line_timed(const LineWork& work) {
  if (work.frame != line_.frame) return;
  if (work.name.line == line_.name.line) sample_.work = std::max(sample_.work.value_or(0), work.cycles);
  if (work.name.in_picture) sample_.least_slack = std::min(sample_.least_slack, work.slack());
}

void LineTrials::passed(const Passes& passes) {
  if (passes.end > line_.raised && passes.start < line_.raised + line_.cycles) CpuObserver::passed(passes);
}

void LineTrials::executed(Cycle start, std::span<const Executed> instructions) {
  if (start >= line_.raised + line_.cycles) return;
  const Symbols& symbols = shared_.image().symbols;
  for (const Executed& record : instructions) {
    start += cycles_of(record);
    if (start <= line_.raised) continue;
    // Besides the stalls, a memory may cost a cycle for each use: it may share its bus, or be slower to
    // answer.
    const bool code_in_flash = (record.sources & Executed::flash_code) != 0;
    prospects_[symbols.function_at(record.pc)] += record.fetch_stall + (code_in_flash ? 0 : 1);
    if (record.data_size == 0 || shared_.image().memory_map().ccm.holds(record.data_address)) continue;
    const Symbol* object = symbols.object_at(record.data_address);
    prospects_[object != nullptr ? object : symbols.function_at(record.data_address)] +=
        record.data_stall + 1;
  }
}

void LineTrials::plan_single_moves() {
  unmoved_ = run_frame({});
  if (!unmoved_.work) return;
  const Image& image = shared_.image();
  std::vector<std::pair<const Symbol*, Cycle>> ranking(prospects_.begin(), prospects_.end());
  std::erase_if(ranking, [&](const auto& entry) {
    const Symbol* symbol = entry.first;
    if (symbol == nullptr || !lies_in_a_memory(image, *symbol)) return true;
    return static_cast<i64>(entry.second) < least_useful_saving(line_) || shared_.has_moved(*symbol);
  });
  std::ranges::sort(ranking, std::greater(),
                    [](const auto& entry) { return std::pair(entry.second, entry.first->address); });

  size_t tried = 0;
  for (const auto& [symbol, prospect] : ranking) {
    const size_t planned = singles_.size();
    MemoryMove move = make_move(image, *symbol, Placement::ram);
    for (const Placement placement : likely_placements(move)) {
      move.to = placement;
      if (shared_.fits({move})) singles_.push_back({move});
    }
    if (singles_.size() > planned && ++tried == max_symbols_tried) return;
  }
}

const MemoryMove* LineTrials::untried_move() const {
  const auto untried =
      std::ranges::find_if(singles_, [](const SingleMove& single) { return !single.sample; });
  return untried != singles_.end() ? &untried->move : nullptr;
}

void LineTrials::try_if_planned(const MemoryMove& move) {
  for (auto& [planned, sample] : singles_) {
    if (!sample && planned.symbol.address == move.symbol.address && planned.symbol.size == move.symbol.size &&
        planned.to == move.to)
      sample = run_frame({move});
  }
}

MoveAdvice LineTrials::finish() {
  for (const auto& [move, sample] : singles_) record({move}, sample.value_or(Sample()));
  if (const std::vector<MemoryMove> all = best_move_of_each(); all.size() > 1) {
    shared_.time_with(all);
    record(all, run_frame(all));
  }
  return advice();
}

void LineTrials::record(const std::vector<MemoryMove>& moves, const Sample& sample) {
  if (!unmoved_.work || !sample.work || sample.least_slack < unmoved_.least_slack || sample.hinders_dma)
    return;
  // A harder move of the same symbol, or a combination, must gain something over what is known.
  i64 to_beat = 0;
  for (const MeasuredMoves& known : measured_) {
    if (moves.size() > 1 || known.moves.front().symbol.address == moves.front().symbol.address)
      to_beat = std::max(to_beat, known.saving + known.saving / 20);
  }
  const auto saving = static_cast<i64>(*unmoved_.work - *sample.work);
  if (saving >= to_beat + least_useful_saving(line_))
    measured_.push_back({moves, saving, sample.least_slack});
}

std::vector<MemoryMove> LineTrials::best_move_of_each() const {
  std::vector<MemoryMove> moves;
  for (const MeasuredMoves& measured : advice().measured) {
    const MemoryMove& move = measured.moves.front();
    const auto same_symbol = [&](const MemoryMove& other) {
      return other.symbol.address == move.symbol.address;
    };
    if (std::ranges::any_of(moves, same_symbol)) continue;
    moves.push_back(move);
    if (!shared_.fits(moves)) moves.pop_back();
  }
  return moves;
}

MoveAdvice LineTrials::advice() const {
  MoveAdvice advice{line_, measured_};
  // Among late lines, a move may save much on one by passing the delay on to another.
  std::ranges::stable_sort(advice.measured, {}, [](const MeasuredMoves& one) {
    return std::tuple(one.moves.size(), -std::min<i64>(one.least_slack, 0), -one.saving);
  });
  return advice;
}

}  // namespace

std::vector<MoveAdvice> try_moves(Session& session, std::vector<LineToShorten> lines,
                                  std::vector<MemoryMove> made) {
  if (lines.empty()) return {};
  TrialMachine shared(session, std::move(made));
  std::deque<LineTrials> all;
  for (LineToShorten& line : lines) all.emplace_back(shared, std::move(line)).seek();
  shared.time_with({});
  shared.machine().trace_instructions(true);
  for (LineTrials& trials : all) trials.plan_single_moves();
  shared.machine().trace_instructions(false);
  for (const LineTrials& first : all) {
    while (const MemoryMove* move = first.untried_move()) {
      shared.time_with({*move});
      for (LineTrials& trials : all) trials.try_if_planned(*move);
    }
  }
  std::vector<MoveAdvice> advice;
  advice.reserve(all.size());
  for (LineTrials& trials : all) advice.push_back(trials.finish());
  if (is_interrupted()) advice.clear();
  return advice;
}

}  // namespace beamsim
