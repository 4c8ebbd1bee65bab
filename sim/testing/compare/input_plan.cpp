#include "sim/testing/compare/input_plan.hpp"

#include <algorithm>
#include <set>

namespace beamsim {
namespace {

/// An event goes to the game frame that first saw it, or else to the one whose start is nearest to its fetch.
GameMoment moment_of(const FetchLog::Fetch& fetch, const std::vector<GameCounter::Start>& starts) {
  constexpr u64 max_distance = 3;
  const u64 number = fetch.game_frame;
  const GameCounter::Start& start = starts[number - 1];
  const bool is_nearer_next = number < starts.size() && starts[number].frame <= fetch.frame + max_distance &&
                              starts[number].cycle - fetch.cycle < fetch.cycle - start.cycle;
  const u64 game_frame = fetch.seen_in.value_or(number + (is_nearer_next ? 1 : 0));
  const u64 later = fetch.frame - start.frame;
  return {game_frame, game_frame > number || later <= max_distance ? 0 : later};
}

/// The presses and releases of the taps that A's driver has fetched, but never passed on to the game. In step
/// it would have time to, and the game would go another way.
std::set<size_t> dropped_taps(const PlayLog& log) {
  const std::vector<FetchLog::Fetch>& fetches = log.fetches;
  const auto is_seen = [](const FetchLog::Fetch& fetch) { return fetch.seen_in.has_value(); };
  std::set<size_t> dropped;
  for (size_t press = 0; press < fetches.size() && log.polls_unaided; ++press) {
    const InputEvent& event = fetches[press].input.event;
    const auto shows_device_is_read = [&](const FetchLog::Fetch& fetch) {
      return fetch.input.event.target == event.target && is_seen(fetch);
    };
    if (event.action != InputEvent::Action::press || is_seen(fetches[press]) ||
        std::ranges::none_of(fetches, shows_device_is_read))
      continue;
    // Any report that gets through while the button is held brings the press with it.
    for (size_t later = press + 1; later < fetches.size() && !is_seen(fetches[later]); ++later) {
      if (fetches[later].input.event != InputEvent::button(event.target, event.code, false)) continue;
      dropped.insert({press, later});
      break;
    }
  }
  return dropped;
}

}  // namespace

std::multimap<GameMoment, InputEvent> plan_input(const PlayLog& log, InputScript& early) {
  std::multimap<GameMoment, InputEvent> plan;
  std::map<InputEvent::Target, GameMoment> latest;  // The events of one device must keep their order.
  const std::set<size_t> dropped = dropped_taps(log);
  for (size_t index = 0; index < log.fetches.size(); ++index) {
    const FetchLog::Fetch& fetch = log.fetches[index];
    if (fetch.cycle == never || (fetch.game_frame != 0 && dropped.contains(index))) continue;
    if (fetch.game_frame == 0) {
      early.push_back(fetch.input);
      continue;
    }
    GameMoment& moment = latest[fetch.input.event.target];
    moment = std::max(moment, moment_of(fetch, log.starts));
    plan.emplace(moment, fetch.input.event);
  }
  return plan;
}

}  // namespace beamsim
