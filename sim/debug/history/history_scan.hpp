#pragma once

#include <atomic>
#include <future>

#include "sim/debug/history/timeline.hpp"

namespace beamsim {

/// A question that is answered by replaying the whole history, the latest part first. The answer grows
/// meanwhile. Only a `Probe` runs on another thread.
class HistoryScan : NonCopyable {
 public:
  enum class State {
    running,
    complete,
    full,       ///< It has found as much as it can keep.
    cancelled,  ///< By the caller, or because the run has branched off or ended.
  };

  /// Observes one replay machine. It is made and destroyed while that machine rests.
  class Probe : NonCopyable {
   public:
    virtual ~Probe() = default;
    /// The machine is at the start of a segment. What happens from `end` on belongs to another.
    virtual void begin(Moment end) = 0;
    /// This alone is called on the machine's thread. It ends the segment early.
    virtual bool is_full() const = 0;
    /// Adds what it has found to the scan. Returns false if the scan can keep no more.
    virtual bool hand_over() = 0;
  };

  virtual ~HistoryScan() = default;

  State state() const { return state_; }
  /// From 0 to 1.
  float progress() const;
  /// The part of the history that it covers when it is complete.
  Moment first() const { return first_; }
  Moment last() const { return last_; }
  void cancel();

 protected:
  /// No segment that ends at or before `moment` will be begun.
  void skip_before(Moment moment) { first_ = moment; }

 private:
  friend class HistoryScanner;

  virtual std::unique_ptr<Probe> make_probe(Machine& machine) = 0;

  std::atomic<State> state_ = State::running;
  Moment first_;
  Moment last_;
  Moment unassigned_until_;
  Cycle scanned_cycles_ = 0;
  double segment_seconds_ = 0;
};

/// Runs scans on replay machines of its own, each on a thread, so that a window stays live.
class HistoryScanner : NonCopyable {
 public:
  HistoryScanner(Session& session, Timeline& timeline) : session_(session), timeline_(timeline) {}
  ~HistoryScanner();

  /// The scan covers the history as it is now, and goes before any that are waiting.
  void start(std::shared_ptr<HistoryScan> scan);
  /// The same for a part of it. The scan may begin a little before `first`.
  void start(std::shared_ptr<HistoryScan> scan, Moment first, Moment last);
  /// Collects the segments that are done and begins others, without waiting. It leaves a core free if the
  /// console `is_playing`. Returns whether there is more to do.
  bool advance(bool is_playing = false);
  /// Advances until every scan has ended.
  void finish();

 private:
  struct Worker {
    std::unique_ptr<Machine> machine;
    std::shared_ptr<HistoryScan> scan;
    std::unique_ptr<HistoryScan::Probe> probe;
    Snapshots::Segment segment;
    std::future<void> replay;  ///< It is last, since destroying it waits for the thread.
  };

  void cancel_all();
  void collect(Worker& worker);
  std::optional<Snapshots::Segment> next_segment(const HistoryScan& scan) const;
  /// Returns false if no scan has a segment left.
  bool assign(Worker& worker);

  Session& session_;
  Timeline& timeline_;
  u64 branches_ = 0;
  std::vector<std::shared_ptr<HistoryScan>> scans_;
  std::deque<Worker> workers_;
};

}  // namespace beamsim
