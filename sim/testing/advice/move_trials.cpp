#include "sim/testing/advice/move_trials.hpp"

#include <algorithm>

#include "peripherals/core/archive.hpp"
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

}  // namespace

MoveTrials::MoveTrials(Session& session, std::string state, const LineWork& line,
                       std::vector<MemoryMove> made)
    : session_(session),
      machine_(session.make_replay_machine()),
      analyses_(*machine_, session.image(), 0),
      state_(std::move(state)),
      line_(line),
      give_up_at_(line.raised + line.cycles + line.budget * Monitor::max_lines),
      made_(std::move(made)),
      room_(session) {
  machine_->observe(*this);
  machine_->console().monitor().observe(*this);
  analyses_.timing().observe(*this);
  machine_->console().input().play(session.input().events());
  load_state(state_, *machine_);
}

bool MoveTrials::advance() {
  constexpr double slice_seconds = 0.002;
  if (phase_ == Phase::done) return false;
  const Monitor& monitor = machine_->console().monitor();
  const u64 reached = phase_ == Phase::seeking ? monitor.frame_number() : monitor.frames();
  if (reached >= line_.frame || machine_->now() >= give_up_at_ || machine_->exit_code()) {
    end_trial();
  } else {
    machine_->run_until(machine_->now() + machine_->context().clock.cycles_in(slice_seconds) + 1);
  }
  return phase_ != Phase::done;
}

void MoveTrials::frame_began() { machine_->request_stop(); }

void MoveTrials::line_timed(const LineWork& work) {
  if (work.frame != line_.frame) return;
  if (work.name.line == line_.name.line) sample_.work = std::max(sample_.work.value_or(0), work.cycles);
  if (work.name.in_picture) sample_.least_slack = std::min(sample_.least_slack, work.slack());
}

void MoveTrials::executed(Cycle start, std::span<const Executed> instructions) {
  if (start >= line_.raised + line_.cycles) return;
  const Symbols& symbols = session_.image().symbols;
  for (const Executed& record : instructions) {
    start += cycles_of(record);
    if (start <= line_.raised) continue;
    // Besides the stalls, a memory may cost a cycle for each use: it may share its bus, or be slower to
    // answer.
    const bool code_in_flash = (record.sources & Executed::flash_code) != 0;
    prospects_[symbols.function_at(record.pc)] += record.fetch_stall + (code_in_flash ? 0 : 1);
    if (record.data_size == 0 || session_.image().memory_map().ccm.holds(record.data_address)) continue;
    const Symbol* object = symbols.object_at(record.data_address);
    prospects_[object != nullptr ? object : symbols.function_at(record.data_address)] +=
        record.data_stall + 1;
  }
}

void MoveTrials::begin_trial(std::vector<MemoryMove> moves) {
  trying_ = std::move(moves);
  sample_ = {};
  machine_->relocate(relocations_for(after_those_made(trying_), session_.image()));
  load_state(state_, *machine_);
  machine_->context().findings.discard_after(0);
  machine_->announce_time_jump();
}

void MoveTrials::end_trial() {
  if (phase_ == Phase::seeking) {
    state_ = save_state(*machine_);
    machine_->trace_instructions(true);
    phase_ = Phase::tracing;
    return begin_trial({});
  }
  if (phase_ == Phase::tracing) {
    machine_->trace_instructions(false);
    unmoved_ = sample_;
    if (unmoved_.work) plan_single_moves();
    phase_ = Phase::single_moves;
  } else {
    record_trial();
  }

  if (!untried_.empty()) {
    begin_trial({untried_.front()});
    untried_.pop_front();
  } else if (std::vector<MemoryMove> all = best_move_of_each();
             phase_ == Phase::single_moves && all.size() > 1) {
    phase_ = Phase::all_moves;
    begin_trial(std::move(all));
  } else {
    phase_ = Phase::done;
  }
}

void MoveTrials::plan_single_moves() {
  const Image& image = session_.image();
  std::vector<std::pair<const Symbol*, Cycle>> ranking(prospects_.begin(), prospects_.end());
  std::erase_if(ranking, [&](const auto& entry) {
    const Symbol* symbol = entry.first;
    if (symbol == nullptr || !lies_in_a_memory(image, *symbol)) return true;
    const auto moves_it = [&](const MemoryMove& move) { return move.symbol.address == symbol->address; };
    return static_cast<i64>(entry.second) < least_useful_saving(line_) ||
           std::ranges::any_of(made_, moves_it);
  });
  std::ranges::sort(ranking, std::greater(),
                    [](const auto& entry) { return std::pair(entry.second, entry.first->address); });

  size_t tried = 0;
  for (const auto& [symbol, prospect] : ranking) {
    const size_t planned = untried_.size();
    MemoryMove move = make_move(image, *symbol, Placement::ram);
    for (const Placement placement : likely_placements(move)) {
      move.to = placement;
      if (fits({move})) untried_.push_back(move);
    }
    if (untried_.size() > planned && ++tried == max_symbols_tried) return;
  }
}

std::vector<MemoryMove> MoveTrials::after_those_made(const std::vector<MemoryMove>& moves) const {
  std::vector<MemoryMove> all = made_;
  all.insert(all.end(), moves.begin(), moves.end());
  return all;
}

bool MoveTrials::fits(const std::vector<MemoryMove>& moves) const {
  return !obstacle_to(after_those_made(moves), session_.image(), room_);
}

void MoveTrials::record_trial() {
  const auto is_hindered = [&](const MemoryMove& move) {
    return hinders_dma(move, machine_->context().findings.all());
  };
  if (!sample_.work || sample_.least_slack < unmoved_.least_slack ||
      std::ranges::any_of(trying_, is_hindered))
    return;
  // A harder move of the same symbol, or a combination, must gain something over what is known.
  i64 to_beat = 0;
  for (const MeasuredMoves& known : measured_) {
    if (trying_.size() > 1 || known.moves.front().symbol.address == trying_.front().symbol.address)
      to_beat = std::max(to_beat, known.saving + known.saving / 20);
  }
  const auto saving = static_cast<i64>(*unmoved_.work - *sample_.work);
  if (saving >= to_beat + least_useful_saving(line_))
    measured_.push_back({trying_, saving, sample_.least_slack});
}

std::vector<MemoryMove> MoveTrials::best_move_of_each() const {
  std::vector<MemoryMove> moves;
  for (const MeasuredMoves& measured : advice().measured) {
    const MemoryMove& move = measured.moves.front();
    const auto same_symbol = [&](const MemoryMove& other) {
      return other.symbol.address == move.symbol.address;
    };
    if (std::ranges::any_of(moves, same_symbol)) continue;
    moves.push_back(move);
    if (!fits(moves)) moves.pop_back();
  }
  return moves;
}

MoveAdvice MoveTrials::advice() const {
  MoveAdvice advice{line_, measured_};
  // Among late lines, a move may save much on one by passing the delay on to another.
  std::ranges::stable_sort(advice.measured, {}, [](const MeasuredMoves& one) {
    return std::tuple(one.moves.size(), -std::min<i64>(one.least_slack, 0), -one.saving);
  });
  return advice;
}

}  // namespace beamsim
