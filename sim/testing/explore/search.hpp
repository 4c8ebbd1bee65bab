#pragma once

#include <deque>

#include "sim/testing/explore/cases.hpp"
#include "sim/testing/explore/novelty.hpp"
#include "sim/testing/explore/peaks.hpp"
#include "sim/testing/explore/workers.hpp"

namespace beamsim::explore {

/// Decides what to play next, from the snapshots that have shown something new.
///
/// A fixed amount of play is under way at any time, and results are taken in the order of planning. So what
/// each plan knows depends on the seed and the budget alone, and not on the threads.
class Search {
 public:
  Search(Tree& tree, const TrialResult& opening, double budget, u64 seed);

  /// How many threads a search with that budget can keep busy. More would need more play to be planned blind.
  static unsigned max_jobs(double budget);

  /// Takes one result, and plans more trials. Returns false once the budget is used up.
  bool advance(Workers& workers);

  double seconds() const { return seconds_; }
  size_t instructions() const { return novelty_.instructions(); }
  const Cases& cases() const { return cases_; }

 private:
  enum class Strategy : u8 {
    probe,   ///< Taps each button once, from one snapshot. It finds the way through menus and codes.
    wander,  ///< Plays at random from a snapshot that showed something new.
    climb,   ///< Varies the play that led to a tight line, or goes on from it.
    endure,  ///< Goes on with one long game, for what only comes with time.
  };
  static constexpr size_t strategies = 4;

  /// A node that is worth going on from.
  struct Lead {
    std::shared_ptr<Node> node;
    Novelty novelty;
    double credit = 1;  ///< How sure it is that input, rather than time or chance, has caused the novelty.
    unsigned wanders = 0;
    bool is_probed = false;

    bool is_notable() const { return novelty.code || novelty.work; }
  };
  struct Plan {
    Strategy strategy;
    std::shared_ptr<Node> node;
    Presses presses;
    double credit = 1;
    std::vector<Novelty::Value> pursued;  ///< What a probe's node was new for.
    Buttons heading = 0;                  ///< Of play that may go on from its end, or else 0.
    std::optional<Peak::Key> varied;      ///< The peak whose way a climb has varied.
    u64 frames = 0;
    std::future<TrialResult> result;
  };

  bool has_time_for(u64 frames) const;
  /// The last part of the budget, which goes into making the tightest lines tighter still.
  bool is_ending() const;
  void submit(Plan plan, Workers& workers);
  Plan next_plan();
  /// `share` is how much has been probed for each frame of wandering.
  void plan_probes(double share);
  Plan plan_wander();
  Plan plan_climb();
  Plan play_on(Strategy strategy, const std::shared_ptr<Node>& node, unsigned beats, Intent intent);

  void take(const Plan& plan, const TrialResult& result);
  void follow_up(const Plan& plan, const std::shared_ptr<Node>& end, bool is_dull);
  void add_lead(Lead lead);
  double surprise(const Lead& lead) const;
  double weight(const Lead& lead) const;

  Tree& tree_;
  double budget_;
  Random random_;
  double frame_seconds_ = 0;
  double seconds_ = 0;

  NoveltyMap novelty_;
  std::vector<Lead> leads_;
  Peaks peaks_;
  std::shared_ptr<Node> long_game_;  // Null while its next part is under way.
  Intent long_game_intent_{.wants_menu = true};
  Cases cases_{tree_};

  std::deque<Plan> probes_;
  std::deque<Plan> sequels_;  // They go on from the ends of other trials.
  std::deque<Plan> under_way_;
  u64 frames_under_way_ = 0;
  std::array<double, strategies> frames_planned_{};
};

}  // namespace beamsim::explore
