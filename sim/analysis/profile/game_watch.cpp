#include "sim/analysis/profile/game_watch.hpp"

#include <algorithm>

#include "sim/analysis/profile/game_frames.hpp"
#include "sim/machine/boards/console.hpp"

namespace beamsim {
namespace {

// In frames. A program is often still starting up at the first search, so the second follows sooner.
constexpr u64 first_search_pause = 2;
constexpr u64 usual_search_pause = 8;
constexpr u64 max_search_pause = 512;

}  // namespace

/// Finds the waits, and the instruction that leads into each: the last before the loop that is no part of it.
class GameWatch::Search : CpuObserver {
 public:
  explicit Search(Machine& machine) : finder(machine), machine_(machine) { machine.observe(*this); }

  GameFrames finder;
  std::map<u32, u32> entries;
  unsigned frames = 0;
  std::optional<Cycle> traced_from;

 private:
  static constexpr size_t max_path = 2048;

  bool is_listening() const { return machine_.active_exception() == 0 && !finder.waits().empty(); }

  void passed(const Passes& passes) override {
    if (is_listening()) CpuObserver::passed(passes);
  }
  void executed(Cycle /*start*/, std::span<const Executed> instructions) override {
    if (!is_listening()) return;
    for (const Executed& record : instructions) {
      for (const Wait& wait : finder.waits()) {
        if (record.pc == wait.poll && is_following_) note_poll(wait);
        if (record.pc != wait.exit) continue;
        is_following_ = true;
        polls_ = 0;
        path_.clear();
      }
      if (!is_following_) continue;
      path_.push_back(record.pc);
      if (path_.size() < 2 * max_path) continue;
      path_.erase(path_.begin(), path_.begin() + max_path);
      is_following_ = polls_ == 0;
    }
  }

  void note_poll(const Wait& wait) {
    constexpr unsigned polls_needed = 3;
    if (polls_ == 0) loop_start_ = std::ssize(path_);
    if (++polls_ < polls_needed) return;
    is_following_ = false;
    const std::set<u32> loop(path_.begin() + loop_start_, path_.end());
    const auto entry = std::find_if(path_.rbegin(), path_.rend(), [&](u32 pc) { return !loop.contains(pc); });
    if (entry != path_.rend()) entries[*entry] = wait.counter;
  }

  Machine& machine_;
  bool is_following_ = false;  // From an exit until a few turns into the next wait.
  std::vector<u32> path_;
  std::ptrdiff_t loop_start_ = 0;
  unsigned polls_ = 0;
};

GameWatch::GameWatch(Machine& machine, u64 first_frame)
    : GameFrameSplitter(machine), machine_(machine), first_frame_(first_frame) {
  machine.observe(*this);
  machine.console().monitor().observe(*this);
  on_frame = [this](const GameFrame& frame) { count(frame); };
}

GameWatch::~GameWatch() = default;

void GameWatch::poll() {
  constexpr unsigned frames_to_find_counters = 2;
  constexpr Cycle max_traced_frames = 3;
  if (!search_) {
    if (quiet_frames_ >= search_after_) search_ = std::make_unique<Search>(machine_);
  } else if (search_->traced_from) {
    // Several waits for lines may share a frame, so those take the whole time.
    const bool has_found =
        !search_->entries.empty() && std::ranges::none_of(search_->finder.waits(), &Wait::on_lines);
    const Cycle frames = search_->finder.has_seen_poll() ? max_traced_frames : 1;
    if (has_found || machine_.now() - *search_->traced_from > frames * video_frame_cycles()) end_search();
  } else if (search_->frames >= frames_to_find_counters) {
    search_->traced_from = machine_.now();
    machine_.trace_instructions(true);
  }
  if (breakpoints_are_stale_) place_breakpoints();
}

void GameWatch::end_search() {
  machine_.trace_instructions(false);
  for (const Wait& wait : search_->finder.waits()) {
    if (is_exit(wait.exit)) continue;
    add_wait(wait);
    discard_frame();  // The program has been waiting there, and not overrunning.
  }
  entries_.merge(search_->entries);
  search_.reset();
  breakpoints_are_stale_ = true;
  quiet_frames_ = 0;
  search_after_ = std::clamp(2 * search_after_, first_search_pause, max_search_pause);
}

void GameWatch::place_breakpoints() {
  std::set<u32> wanted;
  if (waits().empty()) entries_.clear();
  for (const Wait& wait : waits()) wanted.insert(wait.exit);
  for (const auto& [entry, counter] : entries_) wanted.insert(entry);
  for (const u32 address : wanted) {
    if (!breakpoints_.contains(address)) machine_.add_breakpoint(address);
  }
  for (const u32 address : breakpoints_) {
    if (!wanted.contains(address)) machine_.remove_breakpoint(address);
  }
  breakpoints_ = std::move(wanted);
  breakpoints_are_stale_ = false;
}

void GameWatch::breakpoint_reached(u32 address) {
  if (machine_.active_exception() != 0) return;
  if (is_exit(address)) pass_exit(address);
  if (const auto entry = entries_.find(address); entry != entries_.end())
    entered_ = {machine_.now(), entry->second, word(entry->second)};
}

void GameWatch::pass_exit(u32 address) {
  const Cycle now = machine_.now();
  const std::optional<GameFrame>& frame = frame_in_progress();
  if (entered_) {
    begin_waiting(entered_->time);
    if (word(entered_->counter) != entered_->value) note_waited();
    quiet_frames_ = 0;
    search_after_ = usual_search_pause;
  } else if (frame && now - frame->start < video_frame_cycles() + video_frame_cycles() / 16) {
    // The wait was entered by a way that is not known yet. A frame that is too late to wait is longer.
    begin_waiting(frame->start);
    note_waited();
  }
  entered_.reset();
  if (leave(address, now)) activity_ = loading_activity();
  breakpoints_are_stale_ |= !is_exit(address);
}

void GameWatch::count(GameFrame frame) {
  frame.loading = loading_activity() != activity_;
  if (frame.video_frame >= first_frame_) totals_.add(frame);
  if (on_game_frame) on_game_frame(frame);
}

u64 GameWatch::loading_activity() const {
  Console& console = machine_.console();
  u64 events = 0;
  if (const sd::Card* card = console.card())
    events += card->activity().commands + card->activity().blocks_read + card->activity().blocks_written;
  for (unsigned socket = 0; socket < Controls::socket_count; ++socket) {
    if (const HidDevice* device = console.controls().device(socket)) events += device->activity().requests;
  }
  return events;
}

void GameWatch::time_jumped() {
  discard_frame();
  entered_.reset();
}

void GameWatch::system_reset() {
  time_jumped();
  clear_waits();
  breakpoints_are_stale_ = true;
  search_after_ = 0;
}

void GameWatch::frame_ended(const VideoFrame& frame, bool complete) {
  if (!complete) return;
  set_mode(frame.mode);
  ++quiet_frames_;
  if (search_) ++search_->frames;
}

}  // namespace beamsim
