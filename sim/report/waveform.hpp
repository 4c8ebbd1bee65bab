#pragma once

#include <deque>

#include "sim/host/output_file.hpp"
#include "sim/machine/boards/console.hpp"
#include "sim/machine/machine.hpp"

namespace beamsim {

struct FrameRange {
  u64 first = 0;
  u64 last = 0;
};

/// Records sync, colour, interrupts and DMA for some frames, as a Value Change Dump (IEEE 1364).
/// It cannot stop listening to the pins, so the machine must not run once this is gone.
class Waveform : CpuObserver, FrameObserver, DmaObserver {
 public:
  /// Changes beyond this much of the file are dropped.
  static constexpr size_t max_gibibytes = 1;

  Waveform(Machine& machine, std::string path, FrameRange frames);

  /// Completes the file. Returns what the user should know of it, if anything.
  std::string finish();

 private:
  struct Signal {
    std::string scope;
    std::string name;
    unsigned width;
    std::string code;
    u32 latest = 0;  ///< Kept up to date outside the range too.
    bool shown = false;
  };
  struct Change {
    u64 picoseconds;
    u32 signal;
    u32 value;
  };
  struct Tap final : PortListener {
    std::function<void(Cycle time, u16 levels)> on_change;
    const bool* recording = nullptr;  ///< Outside the range of frames only the latest levels matter.
    void port_written(Cycle first, u32 period, std::span<const u16> levels) override;
  };

  u32 add(std::string scope, std::string name, unsigned width, bool shown);
  void tap(Monitor::Pins pins, const std::function<void(Cycle, u16)>& on_change);
  void set(u32 signal, Cycle time, u32 value);
  u64 picoseconds(Cycle time) const;
  void follow_frame();
  void stop_recording();
  void write_changes(u64 before);
  std::string header() const;

  void exception_entered(unsigned number, Cycle raised, Cycle started) override;
  void exception_returned(unsigned number, Cycle time) override;
  void system_reset() override;
  void frame_began() override { follow_frame(); }
  void frame_ended(const VideoFrame& frame, bool complete) override;
  void stream_switched(unsigned stream, Cycle time, bool enabled) override;
  void requests_served(unsigned stream, Cycle start, Cycle completion, u32 period, u32 count) override;

  Machine& machine_;
  Monitor& monitor_;
  std::string path_;
  FrameRange frames_;
  OutputFile file_;
  /// The header names only the signals that moved, so the changes wait here until the end.
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> body_;
  size_t body_size_ = 0;
  bool cut_ = false;

  std::vector<Signal> signals_;
  std::deque<Tap> taps_;
  u32 frame_, line_, running_, first_exception_, first_stream_;
  std::vector<unsigned> handlers_;  // Innermost last.

  bool recording_ = false;
  std::vector<u32> initial_;  // Empty until the range begins.
  u64 start_ = 0;
  u64 written_until_ = 0;
  std::vector<Change> changes_;  // Devices report changes late, so these are sorted before they are written.
};

}  // namespace beamsim
