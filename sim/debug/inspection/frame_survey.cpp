#include "sim/debug/inspection/frame_survey.hpp"

#include <algorithm>
#include <utility>

#include "sim/session/session.hpp"

namespace beamsim {
namespace {

/// The peripheral and system regions of a Cortex-M. Stores to the I/O port between them are pixels, and far
/// too many to list.
constexpr bool is_register(u32 address) {
  return (address >= 0x4000'0000 && address < PostedStore::port_base) || address >= 0xE000'0000;
}

/// Fills a `FrameSurvey` from the instructions that the replay machine runs.
class FrameTracer : public CallFollower {
 public:
  /// Costs are counted up to `end`.
  FrameTracer(Machine& machine, const Symbols& symbols, std::span<const GameFrameSplitter::Wait> waits,
              FrameSurvey& survey, Cycle end)
      : CallFollower(machine),
        machine_(machine),
        monitor_(machine.console().monitor()),
        symbols_(symbols),
        waits_(waits.begin(), waits.end()),
        survey_(survey),
        end_(end),
        tree_(machine, waits) {
    tree_.start_from_stack(symbols);
    survey_.samples.reserve(
        std::min(end - survey.start, Surveyor::max_cycles) / FrameSurvey::cycles_a_sample + 1);
  }

  void finish() {
    survey_.costs = tree_.by_address();
    survey_.profile = CallProfile(tree_, symbols_);
    for (const HandlerCall& call : open_calls()) update_call(survey_.calls, call);
    if (!ended_) keep_frame(monitor_.frame_so_far());
  }

 private:
  using Wait = GameFrameSplitter::Wait;

  void keep_frame(VideoFrame frame) {
    survey_.video = std::move(frame);
    survey_.picture = survey_.video.picture(monitor_.colours());
    survey_.hsync_cycles = monitor_.hsync_cycles();
    survey_.vsync_cycles = monitor_.vsync_cycles();
    ended_ = true;
  }

  /// Whether `time` is in the frame or the line after it. This also keeps the frame as soon as it has ended.
  bool covers(Cycle time) {
    if (!ended_ && monitor_.last_frame().end > survey_.start) keep_frame(monitor_.last_frame());
    return !ended_ || time < survey_.video.end + survey_.video.mode.line_cycles;
  }

  void add_span(FrameSurvey::Span span) {
    if (span.end == span.start) return;
    FrameSurvey::Span* last = survey_.spans.empty() ? nullptr : &survey_.spans.back();
    if (last != nullptr && last->end == span.start && last->exception == span.exception &&
        last->waiting == span.waiting) {
      last->end = span.end;
    } else {
      survey_.spans.push_back(span);
    }
  }

  /// Returns whether the main program begins or ends waiting with this instruction.
  bool turns_at(u32 pc) {
    for (const GameFrameSplitter::Wait& wait : waits_) {
      if (pc != wait.poll && pc != wait.exit) continue;
      // A frame that begins inside the wait comes to the poll within one turn of its loop.
      constexpr Cycle longest_turn = 4000;
      if (!seen_wait_ && main_cycles_ < longest_turn) {
        for (FrameSurvey::Span& span : survey_.spans) {
          if (span.exception == 0) span = {span.start, span.end, 0, true};
        }
        waiting_ = true;
      }
      seen_wait_ = true;
      return (pc == wait.poll) != waiting_;
    }
    return false;
  }

  /// What lies between two instructions counts for the later one.
  void sample(u32 site, Cycle end) {
    for (; next_sample_ < std::min(end, end_); next_sample_ += FrameSurvey::cycles_a_sample)
      survey_.samples.push_back(site);
  }

  void executed(Cycle start, std::span<const Executed> instructions) override {
    if (!covers(start)) return;
    const unsigned exception = machine_.active_exception();
    tree_.add(exception, start, instructions.first(count_before(end_, start, instructions)),
              [this](u32 site, Cycle /*start*/, Cycle end) { sample(site, end); });
    Cycle span_start = start;
    Cycle time = start;
    const auto close_span = [&] {
      add_span({span_start, time, exception, exception == 0 && waiting_});
      span_start = time;
    };
    for (const Executed& record : instructions) {
      if (exception == 0 && turns_at(record.pc)) {
        close_span();
        waiting_ = !waiting_;
      }
      if (record.kind == Executed::Kind::store && is_register(record.data_address))
        survey_.writes.push_back({time, record.data_address, record.pc});
      time += cycles_of(record);
    }
    if (exception == 0) main_cycles_ += time - start;
    close_span();
  }

  void passed(const Passes& passes) override {
    if (!covers(passes.start)) return;
    if (passes.repeats.empty() || machine_.active_exception() != 0 || passes.end > end_)
      return CpuObserver::passed(passes);
    Cycle time = passes.start;
    passes.for_each_stretch([&](const Stretch& stretch) { time = add_stretch(time, stretch); });
  }

  /// Returns when it ends.
  Cycle add_stretch(Cycle time, const Stretch& stretch) {
    records_.clear();
    stretch.expand_once(records_);
    Cycle length = 0;
    for (const Executed& record : records_) length += cycles_of(record);
    // The wait for the next frame is not counted, so its later turns only repeat the samples of earlier ones.
    constexpr u32 period = FrameSurvey::cycles_a_sample;
    constexpr u32 traced = 1 + period;
    u32 turn = 0;
    for (; turn < stretch.times; ++turn, time += length) {
      if (turn == traced && runs(&Wait::poll) && !runs(&Wait::exit)) break;
      executed(time, records_);
    }
    const Cycle end = time + (stretch.times - turn) * length;
    if (end == time) return end;
    std::vector<u32>& samples = survey_.samples;
    for (; next_sample_ < end; next_sample_ += period) samples.push_back(samples[samples.size() - length]);
    add_span({time, end, 0, true});
    main_cycles_ += end - time;
    return end;
  }

  bool runs(u32 Wait::*place) const {
    return std::ranges::any_of(waits_, [&](const Wait& wait) {
      return std::ranges::count(records_, wait.*place, &Executed::pc) != 0;
    });
  }

  void slept(Cycle from, Cycle to) override {
    if (covers(from)) add_span({from, to, machine_.active_exception(), true});
    CallFollower::slept(from, to);
  }
  void call_started(const HandlerCall& call) override {
    tree_.begin_call(call.exception);
    if (covers(call.raised)) survey_.calls.push_back(call);
  }
  void call_ended(const HandlerCall& call) override { update_call(survey_.calls, call); }

  Machine& machine_;
  Monitor& monitor_;
  const Symbols& symbols_;
  std::vector<GameFrameSplitter::Wait> waits_;
  FrameSurvey& survey_;
  Cycle end_;
  CallTree tree_;
  std::vector<Executed> records_;  // Of the stretch that is being added.
  Cycle next_sample_ = survey_.start;
  bool ended_ = false;
  bool waiting_ = false;
  bool seen_wait_ = false;
  Cycle main_cycles_ = 0;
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

FrameRecord FrameSurvey::forecast() const {
  const u32 period = video.mode.line_cycles;
  FrameRecord record{.number = video.number,
                     .start = start,
                     .end = video.end,
                     .mode = video.mode,
                     .worst_slack = period,
                     .budget = period};
  for (unsigned line = 0; line < lines(); ++line) {
    FrameRecord::Line& timed = record.lines.emplace_back();
    timed = {static_cast<u32>(video.line_starts[index_of(line)] - start), 0, period};
    const HandlerCall* call = call_of(index_of(line));
    if (call == nullptr || call->work_end() == never) continue;
    timed.work = call->work();
    timed.budget = call->budget(period);
    if (line >= video.mode.height) continue;
    timed.missed = call->is_late(period);
    record.misses += timed.missed ? 1 : 0;
    if (i64{timed.budget} - timed.work >= record.worst_slack) continue;
    record.worst_line = line;
    record.worst_slack = i64{timed.budget} - timed.work;
    record.budget = timed.budget;
  }
  return record;
}

/// The replay machine's way through the history, for one survey.
struct Surveyor::Job {
  /// The machine goes to cycle `to`, and then `arrive` is called.
  struct Segment {
    Cycle to = 0;
    std::function<void()> arrive;
  };

  std::deque<Segment> segments;
  Playhead* playhead = nullptr;  ///< Null until the work has begun.
  Moment at;
  FrameSurvey survey;
  std::optional<FrameTracer> tracer;
};

Surveyor::Surveyor(Debugger& debugger) : debugger_(debugger) {}
Surveyor::~Surveyor() = default;
void Surveyor::cancel() { job_.reset(); }

void Surveyor::begin(Cycle start, Cycle end, Cycle bookmark) {
  job_ = std::make_unique<Job>();
  Job& job = *job_;
  job.survey.start = start;
  job.segments.push_back({start, [this, &job, end] {
                            job.tracer.emplace(job.playhead->machine(), debugger_.session().image().symbols,
                                               debugger_.session().game_waits(), job.survey, end);
                          }});
  const Cycle margin = (end - start) / 32;  // For the last line's handler, and a frame that is late.
  const Cycle last = std::min(end + margin, start + max_cycles);
  if (bookmark > start && bookmark < std::min(last, debugger_.present().cycle))
    job.segments.push_back({bookmark, [&job] { job.playhead->bookmark(); }});
  job.segments.push_back({last, [this, &job] {
                            job.tracer->finish();
                            if (const unsigned exception = debugger_.session().timing().exception())
                              job.survey.line_exception = exception;
                          }});
}

std::optional<FrameSurvey> Surveyor::advance() {
  Job& job = *job_;
  const Job::Segment& segment = job.segments.front();
  const bool was_moved = job.playhead != nullptr && job.playhead->now() != job.at;
  if (job.playhead == nullptr) job.playhead = debugger_.replay_machine_before(segment.to);
  if (job.playhead == nullptr || was_moved) {
    cancel();
    return std::nullopt;
  }
  Machine& machine = job.playhead->machine();
  if (job.tracer) machine.observe(*job.tracer);
  if (machine.now() < segment.to) job.playhead->move_towards({segment.to});
  if (job.tracer) job.tracer->stop_observing();
  job.at = job.playhead->now();
  if (machine.now() < segment.to && !machine.exit_code()) return std::nullopt;

  segment.arrive();
  job.segments.pop_front();
  if (!job.segments.empty()) return std::nullopt;
  FrameSurvey survey = std::move(job.survey);
  cancel();
  if (survey.lines() == 0 || survey.video.mode.line_cycles == 0) return std::nullopt;
  return survey;
}

std::optional<FrameSurvey> Surveyor::survey(Cycle start, Cycle end) {
  std::optional<FrameSurvey> result;
  for (begin(start, end); busy();) result = advance();
  return result;
}

}  // namespace beamsim
