#pragma once

#include <optional>
#include <string>

#include "base/observer.hpp"
#include "peripherals/core/context.hpp"
#include "peripherals/core/pins.hpp"
#include "peripherals/devices/video_frame.hpp"

namespace beamsim {

/// Watches the monitor without changing the run.
class FrameObserver : public Observer<FrameObserver> {
 public:
  /// Most observers keep count, and hear nothing while a debugger replays the past.
  virtual bool hears_replays() const { return false; }
  /// The leading edge of vertical sync, while horizontal sync is running. In composite sync, its end.
  virtual void frame_began() {}
  /// A frame that is not `complete` lost its sync on the way. It is neither shown nor counted.
  virtual void frame_ended(const VideoFrame& /*frame*/, bool /*complete*/) {}
};

/// A multisync VGA monitor. It has no list of modes: it locks to sync pulses of either polarity, and takes
/// the place and size of the pixels from the most common line of each frame. While its vertical input is
/// still, it finds vertical sync among the horizontal pulses, as a television does. Analogue effects, such as
/// the time that a real one takes to lock, are left out.
class Monitor : PortListener {
 public:
  static constexpr size_t min_lines = 100;
  static constexpr size_t max_lines = 4096;
  static constexpr double max_line_seconds = 1e-3;

  struct Pins {
    Port& port;
    u16 mask;
  };
  struct Cable {
    Pins hsync;
    Pins vsync;
    Pins colour;
    ColourMap colours;
    unsigned width_step = 0;  ///< See `VideoFrame`.
  };

  Monitor(Context& context, const Cable& cable);

  void observe(FrameObserver& observer) { observers_.add(observer); }

  /// Complete frames since power-on.
  u64 frames() const { return shown_.number; }
  /// The number of the frame in progress: 0 from power-on until the first vertical sync, then 1, 2 ...
  u64 frame_number() const { return scan_.number + shown_.number == 0 ? 0 : shown_.number + 1; }
  /// The last complete frame. It is empty before the first.
  const VideoFrame& last_frame() const { return shown_; }
  /// Null between frames. It has not been measured, and its latest pixels may still be on their way.
  const VideoFrame* frame_in_progress() const { return scanning_ ? &scan_ : nullptr; }
  Cycle last_hsync() const { return hsync_.last_pulse; }
  Picture picture(PictureKind kind = PictureKind::monitor) const { return shown_.picture(colours(), kind); }
  const ColourMap& colours() const { return cable_.colours; }
  const Cable& cable() const { return cable_; }
  /// The frame in progress up to now, in the mode of the last. It has no lines if there is none.
  VideoFrame frame_so_far() const;
  /// The length of the last pulse that this monitor saw. It is not part of the state.
  Cycle hsync_cycles() const { return hsync_.pulse_cycles; }
  Cycle vsync_cycles() const { return vsync_.pulse_cycles; }
  /// Why there is no picture at present, or nothing if there is one.
  std::optional<std::string> no_signal() const;

  void serialize(Archive& archive);

 private:
  /// Finds the leading edges of the pulses on one pin. The pulse is the shorter of its two phases.
  ///
  /// A few broad pulses among many narrow ones are the vertical part of a composite sync signal.
  class SyncInput : public PortListener {
   public:
    /// The polarity flips after `flip_after` phases in a row whose lengths suggest the other polarity.
    SyncInput(Monitor& monitor, Pins pin, void (Monitor::*on_pulse)(Cycle), u8 flip_after);
    void port_written(Cycle first, u32 period, std::span<const u16> levels) override;
    void serialize(Archive& archive);

    Cycle last_pulse = never;
    Cycle pulse_cycles = 0;

   private:
    void edge(Cycle time);
    void narrow_pulse_ended(Cycle time);

    Monitor& monitor_;
    void (Monitor::*on_pulse_)(Cycle);
    u16 mask_;
    u8 flip_after_;
    bool level_ = false;
    bool pulse_level_ = false;
    u8 contrary_phases_ = 0;  // Phases since the last narrow pulse that suggest the other polarity.
    u64 narrow_pulses_ = 0;   // In a row.
    Cycle last_narrow_ = 0;
    Cycle last_edge_ = 0;
    Cycle last_phase_ = 0;
  };

  enum class Signal : u8 { locking, good, too_few_lines, no_pixels };

  void port_written(Cycle first, u32 period, std::span<const u16> levels) override;
  void transfer_ended(u32 sent, std::span<const u16> unsent) override;
  bool takes_pixels() const override { return true; }
  void hsync(Cycle time);
  void vsync(Cycle time);
  void broad_pulses(Cycle from, Cycle to);
  void end_frame(Cycle time, bool at_vsync);
  /// True if `pulse` came no more than `seconds` before `time`.
  bool recent(Cycle pulse, Cycle time, double seconds) const;

  Context& context_;
  Cable cable_;
  ObserverList<FrameObserver> observers_;
  SyncInput hsync_;
  SyncInput vsync_;

  u16 colour_level_ = 0;
  bool scanning_ = false;
  Signal signal_ = Signal::locking;
  VideoFrame scan_;
  VideoFrame shown_;
};

}  // namespace beamsim
