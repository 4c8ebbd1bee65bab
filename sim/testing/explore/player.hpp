#pragma once

#include <random>
#include <span>
#include <vector>

#include "sim/machine/boards/console.hpp"

namespace beamsim::explore {

/// A bit for each control of a `Player`, set while it is held.
using Buttons = u64;
/// What is held in each of some frames.
using Presses = std::vector<Buttons>;

/// The same numbers for a seed on every host, which the standard's distributions do not promise.
class Random {
 public:
  explicit Random(u64 seed) : engine_(seed) {}

  u64 below(u64 limit) { return engine_() % limit; }
  double fraction() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  bool chance(double probability) { return fraction() < probability; }

 private:
  std::mt19937_64 engine_;
};

/// What a stretch of made-up play is after.
struct Intent {
  Buttons heading = 0;      ///< The direction that is held most, as the first device has it.
  bool wants_menu = false;  ///< It begins with a tap of Start or Select.
};

/// Knows what a console has to press, and makes up ways to press it.
///
/// Play comes in beats. New presses fall on a beat's first frame only, so that by its end the game has
/// answered them, and a snapshot taken then has no press on its way that would undo the answer.
class Player {
 public:
  /// A USB poll takes up to 24 ms, and a game may look at its pads only every other frame.
  static constexpr unsigned tap_frames = 3;
  static constexpr unsigned beat_frames = 7;

  /// It plays the devices that are plugged in at present.
  explicit Player(Console& console);

  Buttons held_at_first() const { return held_at_first_; }
  /// The events for `presses`, of which the first is that of `first_frame`.
  InputScript script(const Presses& presses, u64 first_frame) const;

  /// Each control of the first device, and no control at all before them.
  std::vector<Buttons> single_controls() const;
  /// The directions of the first device.
  Buttons steering() const { return devices_.empty() ? 0 : devices_.front().steering(); }
  /// Adds one beat that taps `control`, after letting go of all else.
  void tap(Presses& presses, Buttons control) const;
  static Buttons random_heading(Random& random);
  /// Adds beats in a style that is chosen at random.
  void improvise(Presses& presses, unsigned beats, Intent intent, Random& random) const;
  /// Adds beats that each hold many buttons at once, Start and Select among them. That finds what lies behind
  /// a chord, such as an editor or a cheat.
  void mash(Presses& presses, unsigned beats, Random& random) const;
  /// Makes a small change to the presses from index `first` on.
  void vary(Presses& presses, size_t first, Random& random) const;
  /// Puts the presses off by some frames, from a point at or after index `first`. The same moves then meet
  /// the game's enemies, animations and sound at other moments.
  static void delay(Presses& presses, size_t first, Random& random);

 private:
  /// Up, down, left and right are its first four controls.
  struct Device {
    unsigned first = 0;
    unsigned count = 0;
    // These two often pause a game or leave it, so they are seldom pressed.
    Buttons start = 0;
    Buttons select = 0;

    Buttons steering() const;
  };

  void add_pad(InputEvent::Target pad, const Controls& controls);
  void add_buttons(InputEvent::Target target, const NameTable& names,
                   std::span<const std::string_view> wanted);
  void add_mouse();
  void improvise_on(const Device& device, std::span<Buttons> frames, Buttons held, Intent intent,
                    Random& random) const;

  std::vector<InputEvent> controls_;  // What pressing each one does.
  std::vector<Device> devices_;
  Buttons held_at_first_ = 0;
};

}  // namespace beamsim::explore
