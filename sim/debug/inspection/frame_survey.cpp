#include "sim/debug/inspection/frame_survey.hpp"

#include <algorithm>
#include <utility>

#include "peripherals/cortex_m/nvic.hpp"

namespace beamsim {
namespace {

/// Stores to the I/O port, which lies between these two, are pixels, and far too many to list.
constexpr bool is_register(u32 address) {
  return (address >= 0x4000'0000 && address < PostedStore::port_base) || address >= 0xE000'0000;
}

/// A map from addresses that is quick enough to be used for every instruction.
class CostTable {
 public:
  FrameSurvey::Cost& operator[](u32 pc) {
    if (page_ == nullptr || pc / page_bytes != page_number_) {
      page_number_ = pc / page_bytes;
      page_ = &pages_[page_number_];
    }
    return (*page_)[pc % page_bytes / 2];
  }

  FrameSurvey::Costs used() const {
    FrameSurvey::Costs costs;
    for (const auto& [number, page] : pages_) {
      for (u32 index = 0; index < page.size(); ++index) {
        if (page[index].runs != 0)
          costs.emplace_hint(costs.end(), number * page_bytes + 2 * index, page[index]);
      }
    }
    return costs;
  }

 private:
  static constexpr u32 page_bytes = 8192;
  using Page = std::array<FrameSurvey::Cost, page_bytes / 2>;

  std::map<u32, Page> pages_;
  u32 page_number_ = 0;
  Page* page_ = nullptr;
};

class Recorder : public CpuObserver {
 public:
  /// Costs are counted up to `end`.
  Recorder(Machine& machine, const Symbols& symbols, std::span<const GameFrames::Wait> waits,
           FrameSurvey& survey, Cycle end)
      : machine_(machine),
        monitor_(machine.console().monitor()),
        symbols_(symbols),
        waits_(waits),
        survey_(survey),
        end_(end) {}

  /// Whether the main program was seen in a wait.
  bool finish() {
    survey_.costs = costs_.used();
    if (!ended_) keep_frame(monitor_.frame_so_far());
    return seen_wait_;
  }

 private:
  void keep_frame(VideoFrame frame) {
    survey_.video = std::move(frame);
    survey_.picture = survey_.video.picture(monitor_.colours());
    survey_.hsync_cycles = monitor_.hsync_cycles();
    survey_.vsync_cycles = monitor_.vsync_cycles();
    ended_ = true;
  }

  /// False once the frame is over.
  bool covers(Cycle time) {
    if (!ended_ && monitor_.last_frame().end > survey_.start) keep_frame(monitor_.last_frame());
    return !ended_ || time < survey_.video.end + survey_.video.mode.line_cycles;
  }

  void add_span(FrameSurvey::Span span) {
    if (span.end == span.start) return;
    FrameSurvey::Span* last = survey_.spans.empty() ? nullptr : &survey_.spans.back();
    if (last != nullptr && last->end == span.start && last->exception == span.exception &&
        last->waiting == span.waiting && last->function == span.function) {
      last->end = span.end;
    } else {
      survey_.spans.push_back(span);
    }
  }

  /// Returns whether the main program begins or ends waiting with this instruction.
  bool turns_at(u32 pc) {
    for (const GameFrames::Wait& wait : waits_) {
      if (pc != wait.poll && pc != wait.exit) continue;
      // A frame that begins inside the wait comes to the poll within one turn of its loop.
      constexpr Cycle longest_turn = 4000;
      if (!std::exchange(seen_wait_, true) && main_cycles_ < longest_turn) {
        for (FrameSurvey::Span& span : survey_.spans) {
          if (span.exception == 0) span = {span.start, span.end, 0, true};
        }
        waiting_ = true;
      }
      return (pc == wait.poll) != waiting_;
    }
    return false;
  }

  void enter_function(u32 pc) {
    constexpr u32 unnamed_reach = 64;
    const Symbol* function = symbols_.function_at(pc);
    function_ = function != nullptr ? function->address : 0;
    code_ = function != nullptr ? AddressRange{function->address, function->size}
                                : AddressRange{pc, unnamed_reach};
  }

  void executed(Cycle start, std::span<const Executed> instructions) override {
    if (!covers(start)) return;
    const unsigned exception = machine_.active_exception();
    const Cycle batch_start = start;
    Cycle time = start;
    const auto close_span = [&] {
      const bool waiting = exception == 0 && waiting_;
      add_span({std::exchange(start, time), time, exception, waiting, waiting ? 0 : function_});
    };
    for (const Executed& record : instructions) {
      if (exception == 0 && turns_at(record.pc)) {
        close_span();
        waiting_ = !waiting_;
      }
      if (record.pc - code_.base >= code_.size) {
        close_span();
        enter_function(record.pc);
      }
      if (record.kind == Executed::Kind::store && is_register(record.data_address))
        survey_.writes.push_back({time, record.data_address, record.pc});
      if (time < end_) costs_[record.pc].add(record);
      time += cycles_of(record);
    }
    if (exception == 0) main_cycles_ += time - batch_start;
    close_span();
  }

  void slept(Cycle from, Cycle to) override {
    if (covers(from)) add_span({from, to, machine_.active_exception(), true});
    if (HandlerCall* call = open_call(survey_.calls, machine_.active_exception())) call->note_sleep(to);
  }
  void waited_for_interrupt(Cycle time) override {
    note_wait(open_call(survey_.calls, machine_.active_exception()), machine_, time);
  }
  void exception_entered(unsigned number, Cycle raised, Cycle started) override {
    if (covers(raised)) survey_.calls.push_back({number, raised, started});
  }
  void exception_returned(unsigned number, Cycle time) override {
    if (HandlerCall* call = open_call(survey_.calls, number)) call->ended = time;
  }

  Machine& machine_;
  Monitor& monitor_;
  const Symbols& symbols_;
  std::span<const GameFrames::Wait> waits_;
  FrameSurvey& survey_;
  Cycle end_;
  CostTable costs_;
  bool ended_ = false;
  bool waiting_ = false;
  bool seen_wait_ = false;
  Cycle main_cycles_ = 0;
  u32 function_ = 0;
  AddressRange code_;  // In which `function_` holds.
};

}  // namespace

size_t FrameSurvey::index_at(Cycle time) const {
  return std::max<size_t>(std::ranges::upper_bound(video.line_starts, time) - video.line_starts.begin(), 1) -
         1;
}

const HandlerCall* FrameSurvey::call_of(size_t index) const {
  // The timer may raise the interrupt a little before or after the edge.
  const Cycle lead = video.mode.line_cycles / 2;
  const auto call = std::ranges::find_if(calls, [&](const HandlerCall& one) {
    return one.exception == line_exception && one.raised + lead - video.line_starts[index] < 2 * lead;
  });
  return call == calls.end() ? nullptr : &*call;
}

const FrameSurvey::Span* FrameSurvey::span_at(Cycle time) const {
  const auto span = std::ranges::upper_bound(spans, time, {}, &Span::end);
  return span != spans.end() && span->start <= time ? &*span : nullptr;
}

/// The scout's way through the history.
struct Surveyor::Job {
  /// It goes to `to`, by a jump where it may, and then `arrive` is called.
  struct Leg {
    Cycle to = 0;
    bool may_jump = false;
    std::function<void()> arrive;
  };

  std::deque<Leg> legs;
  Playhead* scout = nullptr;  ///< Null before a jump.
  Moment at;
  std::optional<GameFrames> game_frames;
  FrameSurvey survey;
  std::optional<Recorder> recorder;
};

Surveyor::Surveyor(Debugger& debugger) : debugger_(debugger) {}
Surveyor::~Surveyor() = default;
void Surveyor::give_up() { job_.reset(); }

void Surveyor::plan_search_for_waits(Cycle before) {
  constexpr size_t frames_needed = 7;
  const std::deque<FrameRecord>& frames = debugger_.frames();
  const auto last = std::ranges::lower_bound(frames, before, {}, &FrameRecord::end);
  const auto first = last - std::min<std::ptrdiff_t>(frames_needed, last - frames.begin());
  if (first == frames.end()) return;
  Job& job = *job_;
  job.legs.push_back({first->start, true, [&job] { job.game_frames.emplace(job.scout->machine()); }});
  job.legs.push_back({std::min(before, first->start + 2 * max_cycles), false, [this, &job] {
                        if (!job.game_frames->waits().empty()) waits_ = job.game_frames->waits();
                        job.game_frames.reset();
                      }});
}

void Surveyor::begin(Cycle start, Cycle end, Cycle bookmark) {
  job_ = std::make_unique<Job>();
  // The search takes several frames, so one that fails is repeated ever more rarely.
  constexpr u64 max_patience = 512;
  const u64 frame = debugger_.session().monitor().frames();
  if (!saw_wait_ && (frame > searched_at_ + patience_ || frame + patience_ < searched_at_)) {
    plan_search_for_waits(start);
    searched_at_ = frame;
    patience_ = std::min(2 * patience_, max_patience);
  }

  Job& job = *job_;
  job.survey.start = start;
  job.legs.push_back({start, true, [this, &job, end] {
                        job.recorder.emplace(job.scout->machine(), debugger_.session().image().symbols,
                                             waits_, job.survey, end);
                      }});
  const Cycle margin = (end - start) / 32;  // For the last line's handler, and a frame that is late.
  const Cycle last = std::min(end + margin, start + max_cycles);
  if (bookmark > start && bookmark < std::min(last, debugger_.present().cycle))
    job.legs.push_back({bookmark, false, [&job] { job.scout->bookmark(); }});
  job.legs.push_back({last, false, [this, &job] {
                        saw_wait_ = job.recorder->finish();
                        if (const std::optional<unsigned> irq =
                                job.scout->machine().console().line_interrupt())
                          job.survey.line_exception = *irq + cortex_m::exception::first_interrupt;
                      }});
}

std::optional<FrameSurvey> Surveyor::advance() {
  Job& job = *job_;
  const Job::Leg& leg = job.legs.front();
  const bool was_moved = job.scout != nullptr && job.scout->now() != job.at;
  if (job.scout == nullptr) job.scout = debugger_.scout_before(leg.to);
  if (job.scout == nullptr || was_moved) {
    give_up();
    return std::nullopt;
  }
  Machine& machine = job.scout->machine();
  if (job.recorder) machine.observe(*job.recorder);
  if (machine.now() < leg.to) job.scout->move_towards({leg.to});
  if (job.recorder) job.recorder->stop_observing();
  job.at = job.scout->now();
  if (machine.now() < leg.to && !machine.exit_code()) return std::nullopt;

  leg.arrive();
  job.legs.pop_front();
  if (!job.legs.empty()) {
    if (job.legs.front().may_jump) job.scout = nullptr;
    return std::nullopt;
  }
  FrameSurvey survey = std::move(job.survey);
  give_up();
  if (survey.lines() == 0 || survey.video.mode.line_cycles == 0) return std::nullopt;
  return survey;
}

std::optional<FrameSurvey> Surveyor::survey(Cycle start, Cycle end) {
  std::optional<FrameSurvey> result;
  for (begin(start, end); busy();) result = advance();
  return result;
}

}  // namespace beamsim
