// Delta debugging: it tries the play without ever smaller parts of it, and keeps each omission that does no
// harm.
#include "sim/testing/explore/shortener.hpp"

#include <algorithm>
#include <bit>

namespace beamsim::explore {
namespace {

Buttons new_in(const Presses& presses, size_t index) {
  return presses[index] & ~(index > 0 ? presses[index - 1] : 0);
}

/// What to leave out of some frames.
struct Omission {
  enum class Kind : u8 {
    buttons,
    frames,
    waits,  ///< The frames that come a beat or more after the last press.
  };

  Kind kind = Kind::buttons;
  size_t begin = 0;
  size_t end = 0;
  Buttons buttons = ~Buttons{0};

  Presses applied_to(const Presses& presses) const {
    Presses rest;
    for (size_t i = 0, last_press = 0; i < presses.size(); ++i) {
      if (new_in(presses, i) != 0) last_press = i;
      if (i < begin || i >= end || (kind == Kind::waits && i < last_press + Player::beat_frames)) {
        rest.push_back(presses[i]);
      } else if (kind == Kind::buttons) {
        rest.push_back(presses[i] & ~buttons);
      }
    }
    return rest;
  }
};

/// The frames in which something is newly pressed, and the two ends.
std::vector<size_t> boundaries(const Presses& presses) {
  std::vector<size_t> list{0};
  for (size_t i = 1; i < presses.size(); ++i) {
    if (new_in(presses, i) != 0) list.push_back(i);
  }
  list.push_back(presses.size());
  return list;
}

/// Cuts that leave only the two ends, ever more of them. The start gets past the menus, and the end leads to
/// the case. What they leave is short, and so it is quick to try.
std::vector<Omission> middles(const Presses& presses) {
  std::vector<Omission> list;
  for (size_t kept = size_t{4} * Player::beat_frames; 3 * kept <= presses.size(); kept *= 2)
    list.push_back({Omission::Kind::frames, kept, presses.size() - kept});
  return list;
}

/// All but the last few presses, and then ever more of those. A game may ignore its pad for a long time.
std::vector<Omission> beginnings(const Presses& presses) {
  const std::vector<size_t> bounds = boundaries(presses);
  std::vector<Omission> list;
  for (size_t kept = 4; 4 * kept <= bounds.size(); kept *= 4)
    list.push_back({Omission::Kind::buttons, 0, bounds[bounds.size() - 1 - kept]});
  return list;
}

/// An omission of each kind for each stretch of `length` presses.
std::vector<Omission> stretches(const Presses& presses, size_t length) {
  using enum Omission::Kind;
  const std::vector<size_t> bounds = boundaries(presses);
  std::vector<Omission> list;
  for (size_t i = 0; i + 1 < bounds.size(); i += length) {
    for (const Omission::Kind kind : {waits, frames, buttons})
      list.push_back({kind, bounds[i], bounds[std::min(i + length, bounds.size() - 1)]});
  }
  return list;
}

/// All of the devices that are played less, all steering, and then each button, the most pressed first.
std::vector<Omission> whole_buttons(const Presses& presses, const Player& player) {
  std::vector<std::pair<size_t, Buttons>> counts;
  Buttons others = ~Buttons{0};
  for (const Buttons button : player.single_controls()) {
    others &= ~button;
    size_t count = 0;
    for (size_t i = 0; i < presses.size(); ++i) count += (new_in(presses, i) & button) != 0 ? 1 : 0;
    if (count > 1) counts.emplace_back(count, button);
  }
  std::ranges::sort(counts, std::greater());
  const auto without = [&](Buttons buttons) { return Omission{.end = presses.size(), .buttons = buttons}; };
  std::vector<Omission> list{without(others), without(player.steering())};
  for (const auto& [count, button] : counts) list.push_back(without(button));
  return list;
}

/// Each press that is made while another button is held.
std::vector<Omission> parts_of_chords(const Presses& presses) {
  std::vector<Omission> list;
  for (size_t i = 0; i < presses.size(); ++i) {
    for (Buttons rest = new_in(presses, i); rest != 0; rest &= rest - 1) {
      Omission press{.begin = i, .end = i, .buttons = rest & -rest};
      bool is_in_chord = false;
      for (; press.end < presses.size() && (presses[press.end] & press.buttons) != 0; ++press.end)
        is_in_chord |= presses[press.end] != press.buttons;
      if (is_in_chord) list.push_back(press);
    }
  }
  return list;
}

class Shortener {
 public:
  Shortener(Case& found, Tree& tree, Workers& workers, double budget, const std::function<bool()>& goes_on)
      : case_(found),
        tree_(tree),
        workers_(workers),
        budget_(budget),
        goes_on_(goes_on),
        goal_(found.sighting) {
    goal_.severity = found.least_severity;
  }

  double run() {
    // An omission that has done harm may do none once others have been made.
    for (Presses before; std::exchange(before, case_.presses) != case_.presses;) {
      try_each([&] { return middles(case_.presses); });
      try_each([&] { return beginnings(case_.presses); });
      try_each([&] { return whole_buttons(case_.presses, tree_.player()); });
      for (size_t length = std::bit_ceil(boundaries(case_.presses).size() - 1); length > 0; length /= 2)
        try_each([&] { return stretches(case_.presses, length); });
      try_each([&] { return parts_of_chords(case_.presses); });
    }
    case_.is_fully_shortened = !has_run_out_ || case_.presses.empty();
    return seconds_;
  }

 private:
  struct Attempt {
    std::shared_ptr<Node> node;
    Presses presses;
    std::future<TrialResult> result;
    size_t index = 0;  ///< Of its omission.
  };

  /// `list` is called anew whenever the case has changed.
  void try_each(const std::function<std::vector<Omission>()>& list) {
    constexpr size_t at_once = 2;
    std::vector<Omission> omissions = list();
    for (size_t next = 0; next < omissions.size() && !case_.presses.empty() && goes_on_();) {
      std::vector<Attempt> attempts;
      double planned = 0;
      for (; next < omissions.size() && attempts.size() < at_once; ++next) {
        if (plan(omissions[next], attempts, planned)) attempts.back().index = next;
      }
      bool has_changed = false;
      for (Attempt& attempt : attempts) {
        const TrialResult result = attempt.result.get();
        seconds_ += result.seconds;
        if (has_changed || !adopt(attempt, result)) continue;
        has_changed = true;
        next = attempt.index;
        omissions = list();
      }
    }
  }

  /// False if it changes nothing, or costs too much.
  bool plan(const Omission& omission, std::vector<Attempt>& attempts, double& planned) {
    constexpr u64 segment_frames = 15;
    constexpr double frames_a_second = 60;
    constexpr size_t grace_frames = 4;  // A poll may fall differently.
    Presses presses = omission.applied_to(case_.presses);
    if (presses == case_.presses) return false;
    presses.resize(presses.size() + grace_frames);
    // A long stretch of the main program must be seen from its start.
    const u64 lead = case_.sighting.kind == Sighting::Kind::overrun ? 3 * segment_frames : 2;
    const u64 unchanged = omission.begin - std::min<u64>(omission.begin, lead);
    const std::shared_ptr<Node> node = Tree::last_until(case_.node, tree_.origin()->frame + unchanged);
    Trial trial = tree_.plan(node, presses, segment_frames);
    if (case_.sighting.kind == Sighting::Kind::no_video) trial.timeout = 1;
    // An overrun is only known once it has ended.
    if (goal_.kind != Sighting::Kind::overrun) trial.goal = goal_;
    const double cost = static_cast<double>(trial.end - trial.start) / frames_a_second;
    if (seconds_ + planned + cost > budget_) {
      has_run_out_ = true;
      return false;
    }
    planned += cost;
    attempts.push_back({node, std::move(presses), workers_.run(std::move(trial))});
    return true;
  }

  bool adopt(const Attempt& attempt, const TrialResult& result) {
    const Sighting* again = result.find(goal_);
    if (again == nullptr) return false;
    const std::vector<std::shared_ptr<Node>> nodes = tree_.grow(attempt.node, attempt.presses, result);
    Case shorter = tree_.make_case(*again, attempt.presses, nodes.empty() ? attempt.node : nodes.back());
    if (size_of(shorter.presses) >= size_of(case_.presses)) return false;
    case_ = std::move(shorter);
    return true;
  }

  /// The frames for which buttons are held, and then the length. It falls with each change, so they end.
  static std::pair<size_t, size_t> size_of(const Presses& presses) {
    size_t held_frames = 0;
    for (const Buttons held : presses) held_frames += std::popcount(held);
    return {held_frames, presses.size()};
  }

  Case& case_;
  Tree& tree_;
  Workers& workers_;
  double budget_;
  const std::function<bool()>& goes_on_;
  Sighting goal_;  // The least that will do.
  double seconds_ = 0;
  bool has_run_out_ = false;
};

}  // namespace

double shorten(Case& found, Tree& tree, Workers& workers, double budget,
               const std::function<bool()>& goes_on) {
  return Shortener(found, tree, workers, budget, goes_on).run();
}

}  // namespace beamsim::explore
