#include "sim/debug/history/history_scan.hpp"

#include <algorithm>
#include <thread>

#include "sim/session/session.hpp"

namespace beamsim {
namespace {

using ScanState = HistoryScan::State;

// Short segments give the first answers quickly, and long ones keep a thread busy between two calls.
constexpr double min_scan_seconds = 0.05;
constexpr double max_scan_seconds = 2;
constexpr unsigned max_scan_threads = 8;

}  // namespace

float HistoryScan::progress() const {
  if (state_ == State::complete || last_.cycle == first_.cycle) return 1;
  return static_cast<float>(scanned_cycles_) / static_cast<float>(last_.cycle - first_.cycle);
}

void HistoryScan::cancel() {
  if (state_ == State::running) state_ = State::cancelled;
}

HistoryScanner::~HistoryScanner() { cancel_all(); }

void HistoryScanner::cancel_all() {
  for (const std::shared_ptr<HistoryScan>& scan : scans_) scan->cancel();
}

void HistoryScanner::start(std::shared_ptr<HistoryScan> scan) {
  start(std::move(scan), timeline_.oldest(), timeline_.present());
}

void HistoryScanner::start(std::shared_ptr<HistoryScan> scan, Moment first, Moment last) {
  if (std::exchange(branches_, timeline_.branches()) != timeline_.branches()) cancel_all();
  scan->first_ = first;
  scan->last_ = scan->unassigned_until_ = last;
  scans_.insert(scans_.begin(), std::move(scan));
}

bool HistoryScanner::advance(bool is_playing) {
  using namespace std::chrono_literals;
  if (scans_.empty() && workers_.empty()) return false;
  if (std::exchange(branches_, timeline_.branches()) != timeline_.branches()) cancel_all();
  for (Worker& worker : workers_) {
    if (worker.replay.valid() && worker.replay.wait_for(0s) == std::future_status::ready) collect(worker);
  }

  const unsigned cores = std::max(std::thread::hardware_concurrency(), is_playing ? 2U : 1U);
  const unsigned threads = std::min(cores - (is_playing ? 1 : 0), max_scan_threads);
  for (unsigned index = 0; index < threads; ++index) {
    if (index == workers_.size()) workers_.emplace_back();
    if (!workers_[index].replay.valid() && !assign(workers_[index])) break;
  }

  for (const std::shared_ptr<HistoryScan>& scan : scans_) {
    const auto serves = [&](const Worker& worker) { return worker.scan == scan && worker.replay.valid(); };
    if (scan->state_ == ScanState::running && !next_segment(*scan) && std::ranges::none_of(workers_, serves))
      scan->state_ = ScanState::complete;
  }
  std::erase_if(scans_, [](const auto& scan) { return scan->state_ != ScanState::running; });
  // A machine takes tens of megabytes.
  if (scans_.empty() && std::ranges::none_of(workers_, [](const Worker& one) { return one.replay.valid(); }))
    workers_.clear();
  return !workers_.empty();
}

void HistoryScanner::finish() {
  using namespace std::chrono_literals;
  while (advance()) std::this_thread::sleep_for(1ms);
}

void HistoryScanner::collect(Worker& worker) {
  worker.replay.get();
  HistoryScan& scan = *worker.scan;
  if (scan.state_ != ScanState::running) return;
  scan.scanned_cycles_ += worker.segment.end.cycle - worker.segment.start.cycle;
  if (!worker.probe->hand_over()) scan.state_ = ScanState::full;
}

std::optional<Snapshots::Segment> HistoryScanner::next_segment(const HistoryScan& scan) const {
  if (scan.unassigned_until_ <= scan.first_) return std::nullopt;
  return timeline_.segment_before(scan.unassigned_until_, scan.segment_seconds_);
}

bool HistoryScanner::assign(Worker& worker) {
  for (const std::shared_ptr<HistoryScan>& scan : scans_) {
    const auto segment = next_segment(*scan);
    if (scan->state_ != ScanState::running || !segment) continue;
    scan->unassigned_until_ = segment->start;
    scan->segment_seconds_ = std::clamp(2 * scan->segment_seconds_, min_scan_seconds, max_scan_seconds);

    if (!worker.machine) worker.machine = session_.make_replay_machine();
    // A new watchpoint discards the machine's translations, so a probe stays for as long as it is of use.
    if (worker.scan != scan) {
      worker.probe.reset();
      worker.probe = scan->make_probe(*worker.machine);
      worker.scan = scan;
    }
    worker.segment = *segment;
    timeline_.restore_into(*worker.machine, segment->start);
    worker.probe->begin(segment->end);
    worker.replay = std::async(std::launch::async, [&worker] {
      constexpr Cycle slice_cycles = 100'000;
      Machine& machine = *worker.machine;
      const Cycle end = worker.segment.end.cycle + 1;  // The last instructions may take no time.
      while (machine.now() < end && !machine.exit_code() && !worker.probe->is_full() &&
             worker.scan->state_ == ScanState::running)
        machine.run_until(std::min(end, machine.now() + slice_cycles));
    });
    return true;
  }
  return false;
}

}  // namespace beamsim
