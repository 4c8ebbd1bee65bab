#include "sim/testing/explore/player.hpp"

#include <algorithm>
#include <utility>

namespace beamsim::explore {
namespace {

using Target = InputEvent::Target;

constexpr unsigned direction_count = 4;
constexpr Buttons directions = 0b1111;
constexpr Buttons vertical = 0b0011;

/// Nothing, one direction, or two that do not oppose each other.
Buttons random_direction(Random& random) {
  constexpr std::array<Buttons, 14> choices{0, 0, 1, 2, 4, 8, 1, 2, 4, 8, 1 | 4, 1 | 8, 2 | 4, 2 | 8};
  return choices.at(random.below(choices.size()));
}

}  // namespace

Buttons Player::Device::steering() const { return count > direction_count ? directions << first : 0; }

Player::Player(Console& console) {
  using namespace std::string_view_literals;
  const Controls& controls = console.controls();
  if (controls.has(Target::pad1)) add_pad(Target::pad1, controls);
  if (controls.has(Target::keyboard)) {
    add_buttons(Target::keyboard, key_names,
                std::array{"up"sv, "down"sv, "left"sv, "right"sv, "enter"sv, "escape"sv, "space"sv, "lctrl"sv,
                           "rctrl"sv, "w"sv, "a"sv, "s"sv, "d"sv, "e"sv, "r"sv, "f"sv, "z"sv, "x"sv, "1"sv});
  }
  if (controls.has(Target::mouse)) add_mouse();
  if (controls.has(Target::pad2)) add_pad(Target::pad2, controls);
  if (devices_.empty() && console.description().button) {
    devices_.push_back({.count = 1});
    controls_.push_back(InputEvent::button(Target::button, 0, true));
  }
  for (size_t i = 0; i < controls_.size(); ++i) {
    const InputEvent& control = controls_[i];
    if (control.action == InputEvent::Action::press && console.input().is_held(control.target, control.code))
      held_at_first_ |= Buttons{1} << i;
  }
}

void Player::add_pad(Target pad, const Controls& controls) {
  std::vector<std::string_view> names{"up", "down", "left", "right"};
  for (const NameTable::Entry& button : controls.pad_buttons()) {
    if (std::ranges::count(names, button.name) == 0) names.push_back(button.name);
  }
  add_buttons(pad, pad_button_names, names);
}

void Player::add_buttons(Target target, const NameTable& names, std::span<const std::string_view> wanted) {
  Device device{static_cast<unsigned>(controls_.size()), static_cast<unsigned>(wanted.size())};
  for (const std::string_view name : wanted) {
    const Buttons control = Buttons{1} << controls_.size();
    if (name == "start" || name == "enter") device.start = control;
    if (name == "select" || name == "escape") device.select = control;
    controls_.push_back(InputEvent::button(target, names.find(name).value(), true));
  }
  devices_.push_back(device);
}

void Player::add_mouse() {
  constexpr int speed = 6;
  devices_.push_back({static_cast<unsigned>(controls_.size()), direction_count + 2});
  for (const auto& [x, y] :
       {std::pair(0, -speed), std::pair(0, speed), std::pair(-speed, 0), std::pair(speed, 0)})
    controls_.push_back({Target::mouse, InputEvent::Action::move, 0, x, y});
  for (const char* name : {"left", "right"})
    controls_.push_back(InputEvent::button(Target::mouse, mouse_button_names.find(name).value(), true));
}

InputScript Player::script(const Presses& presses, u64 first_frame) const {
  InputScript script;
  Buttons before = held_at_first_;
  for (u64 frame = first_frame; const Buttons held : presses) {
    for (Buttons rest = held | before; rest != 0; rest &= rest - 1) {
      const int index = std::countr_zero(rest);
      const InputEvent& control = controls_[index];
      const bool is_held = (held >> index & 1) != 0;
      if (control.action == InputEvent::Action::move) {
        if (is_held) script.push_back({{frame}, control});
      } else if (((held ^ before) >> index & 1) != 0) {
        script.push_back({{frame}, InputEvent::button(control.target, control.code, is_held)});
      }
    }
    before = held;
    ++frame;
  }
  return script;
}

std::vector<Buttons> Player::single_controls() const {
  std::vector<Buttons> list{0};
  for (unsigned i = 0; !devices_.empty() && i < devices_.front().count; ++i) list.push_back(Buttons{1} << i);
  return list;
}

void Player::tap(Presses& presses, Buttons control) const {
  if ((presses.empty() ? held_at_first_ : presses.back()) != 0) presses.insert(presses.end(), tap_frames, 0);
  presses.insert(presses.end(), tap_frames, control);
  presses.insert(presses.end(), beat_frames - tap_frames, 0);
}

Buttons Player::random_heading(Random& random) {
  constexpr std::array<Buttons, 5> choices{1, 2, 4, 8, 8};  // Most games lead to the right.
  return choices.at(random.below(choices.size()));
}

void Player::improvise(Presses& presses, unsigned beats, Intent intent, Random& random) const {
  const Buttons held = presses.empty() ? held_at_first_ : presses.back();
  presses.resize(presses.size() + size_t{beats} * beat_frames);
  for (const Device& device : devices_) {
    if (&device == &devices_.front() || random.chance(0.4))
      improvise_on(device, std::span(presses).last(size_t{beats} * beat_frames), held,
                   &device == &devices_.front() ? intent : Intent(), random);
  }
}

/// Each stretch of play uses only a few of the buttons, or else those that undo one another would never let
/// any of them get far.
void Player::improvise_on(const Device& device, std::span<Buttons> frames, Buttons held, Intent intent,
                          Random& random) const {
  const Buttons steering = device.steering();
  const auto any_control = [&] { return Buttons{1} << (device.first + random.below(device.count)); };
  const auto some_controls = [&](unsigned draws) {
    Buttons controls = 0;
    for (unsigned i = 0; i < draws; ++i) controls |= any_control();
    return controls;
  };
  const bool taps_singly = random.chance(0.2);
  const double turning = random.chance(0.5) ? 0.15 : 0.6;
  const double tapping = 0.15 + 0.85 * random.fraction();
  Buttons in_use = 0;
  for (unsigned i = 0; i < device.count / 2 + 1; ++i)
    in_use |= any_control() & ~(steering | device.start | device.select);
  const Buttons kept_down = random.chance(0.3) ? in_use & (some_controls(2) | held) : 0;

  const auto turn = [&] {
    const Buttons way = random_direction(random);
    if (intent.heading == 0 || !random.chance(0.7)) return way << device.first & steering;
    // It may veer to either side of the heading.
    const Buttons axis = (intent.heading & vertical) != 0 ? vertical : directions & ~vertical;
    return (intent.heading | (way & ~axis)) << device.first & steering;
  };
  Buttons direction = (held & steering) != 0 && random.chance(0.5) ? held & steering : turn();
  for (; !frames.empty(); frames = frames.subspan(beat_frames)) {
    if (random.chance(turning)) direction = turn();
    Buttons tapped = random.chance(tapping) ? in_use & some_controls(3) : 0;
    if (tapped == 0 && random.chance(tapping * tapping)) tapped = in_use;
    if (std::exchange(intent.wants_menu, false) || random.chance(0.02))
      tapped = random.chance(0.75) ? device.start : device.select;
    for (unsigned i = 0; i < beat_frames; ++i) frames[i] |= taps_singly ? 0 : direction | kept_down;
    if (taps_singly) tapped = any_control();
    for (unsigned i = 0; i < tap_frames; ++i) frames[i] |= tapped;
  }
}

void Player::mash(Presses& presses, unsigned beats, Random& random) const {
  const double density = 0.2 + 0.3 * random.fraction();
  for (unsigned beat = 0; beat < beats; ++beat) {
    Buttons held = 0;
    for (size_t i = 0; i < controls_.size(); ++i) held |= random.chance(density) ? Buttons{1} << i : 0;
    for (const Device& device : devices_)
      held = (held & ~device.steering()) | (random_direction(random) << device.first & device.steering());
    presses.insert(presses.end(), beat_frames, held);
  }
}

void Player::delay(Presses& presses, size_t first, Random& random) {
  const size_t at = first + random.below((presses.size() - first) / 2 + 1);
  const Buttons held = at > 0 && random.chance(0.5) ? presses[at - 1] : 0;
  presses.insert(presses.begin() + static_cast<std::ptrdiff_t>(at), 1 + random.below(u64{2} * beat_frames),
                 held);
}

void Player::vary(Presses& presses, size_t first, Random& random) const {
  if (devices_.empty() || first >= presses.size()) return;
  const size_t at = first + random.below(presses.size() - first);
  const auto place = presses.begin() + static_cast<std::ptrdiff_t>(at);
  const auto left = static_cast<u64>(presses.end() - place);
  const auto shift = static_cast<std::ptrdiff_t>(1 + random.below(std::min<u64>(left, tap_frames)));
  switch (random.below(4)) {
    case 0: std::shift_left(place, presses.end(), shift); break;
    case 1: std::shift_right(place, presses.end(), shift); break;
    default:
      const Buttons control = Buttons{1}
                              << random.below(random.chance(0.7) ? devices_.front().count : controls_.size());
      for (Buttons& held : std::span(place, 1 + random.below(left))) held ^= control;
  }
}

}  // namespace beamsim::explore
