#include "sim/testing/explore/search.hpp"

#include <algorithm>
#include <cmath>

namespace beamsim::explore {
namespace {

constexpr unsigned beats_a_trial = 4;
/// The long game has one trial under way at a time, so their length decides how far it gets.
constexpr unsigned beats_of_long_game = 10;
constexpr unsigned beats_of_sequel = 7;
constexpr unsigned frames_a_trial = beats_a_trial * Player::beat_frames;
/// That of a probe which has pressed something. See `Lead::credit`.
constexpr double credit_of_press = 4;

}  // namespace

Search::Search(Tree& tree, const TrialResult& opening, double budget, u64 seed)
    : tree_(tree), budget_(budget), random_(seed), seconds_(opening.seconds), long_game_(tree.origin()) {
  for (const Sighting& sighting : opening.sightings) cases_.add(sighting, {}, tree.origin());
  novelty_.add_code(opening.other_code);
  if (opening.segments.empty()) return;
  // Start-up may be harder work than the game, and must not hide the game's own records.
  novelty_.add_code(opening.segments.front().fresh_code);
  leads_.push_back({tree.origin(), {.code = true}});
}

unsigned Search::max_jobs(double budget) {
  return static_cast<unsigned>(std::clamp(std::sqrt(budget) / 2, 5.0, 256.0));
}

bool Search::has_time_for(u64 frames) const {
  constexpr double usual_frame_seconds = 1.0 / 60;
  const double frame_seconds = frame_seconds_ > 0 ? frame_seconds_ : usual_frame_seconds;
  return seconds_ + static_cast<double>(frames_under_way_ + frames) * frame_seconds <= budget_;
}

bool Search::is_ending() const { return seconds_ > 0.75 * budget_; }

bool Search::advance(Workers& workers) {
  const u64 max_frames_under_way = u64{max_jobs(budget_)} * frames_a_trial;
  while (!leads_.empty() && frames_under_way_ < max_frames_under_way && has_time_for(frames_a_trial + 1)) {
    Plan plan = next_plan();
    if (has_time_for(tree_.frame_after(plan.presses) - plan.node->frame + 1))
      submit(std::move(plan), workers);
  }
  if (under_way_.empty()) return false;
  Plan plan = std::move(under_way_.front());
  under_way_.pop_front();
  frames_under_way_ -= plan.frames;
  take(plan, plan.result.get());
  return true;
}

void Search::submit(Plan plan, Workers& workers) {
  Trial trial = tree_.plan(plan.node, plan.presses, Player::beat_frames);
  // A trial does not judge its first frame, so the one before it does.
  if (plan.strategy != Strategy::probe) ++trial.end;
  trial.watches_picture = plan.strategy == Strategy::endure;
  // Waiting in full for each lost picture would use the budget up.
  if (std::ranges::count(cases_.worst(), Sighting::Kind::no_video, &Sighting::kind) != 0) trial.timeout = 0.5;
  plan.frames = trial.end - trial.start;
  frames_under_way_ += plan.frames;
  frames_planned_[static_cast<size_t>(plan.strategy)] += static_cast<double>(plan.frames);
  plan.result = workers.run(std::move(trial));
  under_way_.push_back(std::move(plan));
}

Search::Plan Search::next_plan() {
  if (long_game_ && has_time_for(beats_of_long_game * Player::beat_frames + 1)) {
    return play_on(Strategy::endure, std::exchange(long_game_, nullptr), beats_of_long_game,
                   long_game_intent_);
  }
  if (!peaks_.empty() && (is_ending() || peaks_.has_new_top())) return plan_climb();
  const auto planned = [&](Strategy strategy) { return frames_planned_[static_cast<size_t>(strategy)]; };
  const double wandered = planned(Strategy::wander);
  if (probes_.empty()) plan_probes(planned(Strategy::probe) / (wandered + frames_a_trial));
  if (std::deque<Plan>& waiting = probes_.empty() ? sequels_ : probes_; !waiting.empty()) {
    Plan plan = std::move(waiting.front());
    waiting.pop_front();
    return plan;
  }
  // There is little to climb until the game has been seen.
  const double eagerness = 0.3 + 0.4 * seconds_ / budget_;
  return !peaks_.empty() && planned(Strategy::climb) < wandered * eagerness ? plan_climb() : plan_wander();
}

double Search::surprise(const Lead& lead) const {
  constexpr double of_new_code = 40;
  constexpr double of_more_work = 15;
  double most = std::max(lead.novelty.code ? of_new_code : 0, lead.novelty.work ? of_more_work : 0);
  for (const Novelty::Value value : lead.novelty.values) most = std::max(most, novelty_.surprise(value));
  return most * lead.credit;
}

void Search::plan_probes(double share) {
  // Probes go over the same frames again and again. The more of the play they have had, the more they must
  // promise. Beyond the usual share, they only follow what earlier probes have shown to be on a trail.
  constexpr double usual_share = 0.7;
  constexpr double max_share = 3;
  if (share > max_share) return;
  Lead* best = nullptr;
  double most = share < usual_share ? 1 : 40 * share;
  for (Lead& lead : leads_) {
    const bool is_on_trail =
        lead.credit > credit_of_press || (lead.credit == credit_of_press && lead.is_notable());
    if (lead.is_probed || surprise(lead) < most || (share > usual_share && !is_on_trail)) continue;
    most = surprise(lead);
    best = &lead;
  }
  if (best == nullptr) return;
  best->is_probed = true;
  // The trial without a press goes first, and so takes the novelty that comes with time alone.
  for (const Buttons control : tree_.player().single_controls()) {
    Plan& plan = probes_.emplace_back(Plan{Strategy::probe, best->node, tree_.presses_to(*best->node),
                                           control != 0 ? credit_of_press : 0.5, best->novelty.values});
    tree_.player().tap(plan.presses, control);
  }
}

double Search::weight(const Lead& lead) const {
  constexpr double most_for_values = 4;
  const double interest = (lead.novelty.code ? 16 : 0) + (lead.novelty.work ? 16 : 0) +
                          std::min(surprise(lead) / lead.credit / 8, most_for_values) + 0.05;
  return interest / ((1 + lead.wanders) * (1 + lead.wanders));
}

Search::Plan Search::play_on(Strategy strategy, const std::shared_ptr<Node>& node, unsigned beats,
                             Intent intent) {
  Plan plan{strategy, node, tree_.presses_to(*node)};
  if (intent.heading == 0) intent.heading = Player::random_heading(random_);
  plan.heading = intent.heading;
  // Mashing soon pauses a game or leaves it, so the long game only takes to it when it is stuck.
  if ((strategy != Strategy::endure || intent.wants_menu) && random_.chance(0.4)) {
    tree_.player().mash(plan.presses, beats, random_);
  } else {
    tree_.player().improvise(plan.presses, beats, intent, random_);
  }
  return plan;
}

Search::Plan Search::plan_wander() {
  // New values are so common that they would drown out the other leads. And late leads have got further.
  const double factor_of_values = random_.chance(0.4) ? 0.001 : 1;
  std::vector<double> sums;
  sums.reserve(leads_.size());
  for (const Lead& lead : leads_) {
    const auto depth = static_cast<double>(lead.node->frame - tree_.origin()->frame + frames_a_trial);
    sums.push_back((sums.empty() ? 0 : sums.back()) +
                   weight(lead) * depth * (lead.is_notable() ? 1 : factor_of_values));
  }
  Lead& lead = leads_[std::ranges::lower_bound(sums, random_.fraction() * sums.back()) - sums.begin()];
  ++lead.wanders;
  return play_on(Strategy::wander, lead.node, beats_a_trial, {.wants_menu = random_.chance(0.15)});
}

Search::Plan Search::plan_climb() {
  const Peak& peak = peaks_.choose(is_ending() ? 0.02 : 1);
  if (random_.chance(is_ending() ? 0.1 : 0.3)) return play_on(Strategy::climb, peak.node, beats_a_trial, {});

  std::shared_ptr<Node> node = peak.node->parent;
  for (u64 more = random_.below(peak.reach); more > 0 && node != tree_.origin(); --more) node = node->parent;
  Plan plan{
      .strategy = Strategy::climb, .node = node, .presses = tree_.presses_to(*peak.node), .varied = peak.key};
  const size_t first = node->frame - tree_.origin()->frame;
  const Player& player = tree_.player();
  switch (random_.below(3)) {
    case 0:
      plan.presses.resize(first);
      player.improvise(plan.presses,
                       static_cast<unsigned>((peak.node->frame - node->frame) / Player::beat_frames), {},
                       random_);
      break;
    case 1: Player::delay(plan.presses, first, random_); break;
    default:
      for (u64 changes = 1 + random_.below(4); changes > 0; --changes)
        player.vary(plan.presses, first, random_);
  }
  return plan;
}

void Search::take(const Plan& plan, const TrialResult& result) {
  seconds_ += result.seconds;
  const std::vector<std::shared_ptr<Node>> nodes = tree_.grow(plan.node, plan.presses, result);
  const bool is_whole = !nodes.empty() && nodes.back()->frame == tree_.frame_after(plan.presses);
  if (is_whole && frame_seconds_ == 0) frame_seconds_ = result.seconds / static_cast<double>(plan.frames);

  if (plan.varied && is_whole) peaks_.adjust_reach(*plan.varied, result.segments.back());

  bool is_dull = true;
  for (size_t i = 0; i < nodes.size(); ++i) {
    Lead lead{nodes[i], novelty_.add(result.segments[i], plan.strategy == Strategy::probe), plan.credit};
    // A byte that goes on to new values, press after press, is most likely counting them towards something.
    for (const Novelty::Value value : lead.novelty.values) {
      if (value.counts_on && std::ranges::count(plan.pursued, value.index, &Novelty::Value::index) != 0)
        lead.credit = plan.credit * plan.credit;
    }
    // Code that the frame after the last stop has found is likely to be found again from there.
    if (i + 1 == nodes.size() && is_whole) lead.novelty.code |= novelty_.add_code(result.other_code);
    is_dull &= !lead.novelty.code && lead.novelty.values.empty();
    add_lead(std::move(lead));
    peaks_.add(nodes[i], result.segments[i]);
  }
  novelty_.add_code(result.other_code);
  for (const Sighting& sighting : result.sightings)
    cases_.add(sighting, plan.presses, nodes.empty() ? plan.node : nodes.back());

  // A climb that shows nothing new counts double, which leaves more time for wandering.
  if (is_dull && plan.strategy == Strategy::climb)
    frames_planned_[static_cast<size_t>(plan.strategy)] += static_cast<double>(plan.frames);
  if (is_whole) {
    follow_up(plan, nodes.back(), is_dull || result.is_still);
  } else if (plan.strategy == Strategy::endure) {
    // A game that has ended is taken up again from half-way.
    long_game_ = Tree::last_until(plan.node, (plan.node->frame + tree_.origin()->frame) / 2);
    long_game_intent_ = {};
  }
}

void Search::follow_up(const Plan& plan, const std::shared_ptr<Node>& end, bool is_dull) {
  if (plan.strategy == Strategy::endure) {
    long_game_ = end;
    long_game_intent_ = {random_.chance(0.3) ? 0 : plan.heading, is_dull || random_.chance(0.1)};
    return;
  }
  // A climb that goes on for long soon leaves its peak behind.
  const double chance = (plan.strategy == Strategy::climb ? 0.3 : 0.7) - (is_dull ? 0.3 : 0);
  if (plan.heading != 0 && !is_ending() && random_.chance(chance))
    sequels_.push_back(play_on(plan.strategy, end, beats_of_sequel, {plan.heading}));
}

void Search::add_lead(Lead lead) {
  constexpr size_t max_leads = 1024;
  if (!lead.is_notable() && lead.novelty.values.empty()) return;
  if (leads_.size() == max_leads) {
    std::ranges::stable_sort(leads_, std::greater(), [&](const Lead& one) {
      return weight(one) + (one.is_probed ? 0 : surprise(one) / 8);
    });
    leads_.resize(max_leads / 4 * 3);
  }
  leads_.push_back(std::move(lead));
}

}  // namespace beamsim::explore
