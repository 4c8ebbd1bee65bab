#pragma once

#include "sim/testing/explore/player.hpp"
#include "sim/testing/explore/trial.hpp"

namespace beamsim::explore {

/// A moment that some play has reached: the end of a frame.
struct Node : NonCopyable {
  ~Node();

  std::shared_ptr<Node> parent;
  u64 frame = 0;
  Presses presses;    ///< Since the parent.
  PackedState state;  ///< Null if it has been dropped to save memory.
  u64 last_used = 0;
};

/// A sighting, and the play that leads to it.
struct Case {
  Sighting sighting;
  Presses presses;
  std::shared_ptr<Node> node;      ///< The last on the way.
  i64 least_severity = 0;          ///< What shortening may bring the sighting's severity down to.
  bool is_fully_shortened = true;  ///< False if the time for that has run out.
};

/// All the play of a search. It starts at the origin, which is where the given script, if any, has ended and
/// the game's input devices are ready.
///
/// Snapshots are only a cache, since any node can be reached again from one before it. So the limit on their
/// memory may cost time, but never changes a result.
class Tree {
 public:
  /// `start` has the state with which the run began, and `script` leads from there to the origin. `opening`
  /// is what happened on the way; if it has no segment, the game never got there.
  Tree(Console& console, std::shared_ptr<Node> start, const TrialResult& opening, size_t max_state_bytes);

  const Player& player() const { return player_; }
  const std::shared_ptr<Node>& origin() const { return origin_; }

  /// From the origin on.
  Presses presses_to(const Node& node) const;
  /// The frame at whose end those presses have all been given.
  u64 frame_after(const Presses& presses) const { return origin_->frame + presses.size(); }
  /// From power-on.
  InputScript script(const Presses& presses) const;
  /// `node` or the latest before it that is not beyond `frame`, or else the first of all.
  static std::shared_ptr<Node> last_until(std::shared_ptr<Node> node, u64 frame);

  /// A trial that starts at `node` and ends with the presses, which must be those of the node as far as it
  /// goes. Its segments are counted back from its end, and the first takes what is left over.
  Trial plan(const std::shared_ptr<Node>& node, const Presses& presses, u64 segment_frames);
  /// Makes a node for each of the result's segments.
  std::vector<std::shared_ptr<Node>> grow(std::shared_ptr<Node> node, const Presses& presses,
                                          const TrialResult& result);
  /// `node` is the trial's last.
  Case make_case(const Sighting& sighting, Presses presses, std::shared_ptr<Node> node) const;

 private:
  void keep_state(const std::shared_ptr<Node>& node, PackedState state);

  Player player_;
  InputScript opening_script_;
  std::shared_ptr<Node> origin_;
  size_t max_state_bytes_;
  size_t state_bytes_ = 0;  // This still counts nodes that have gone.
  std::vector<std::weak_ptr<Node>> with_states_;
  u64 clock_ = 0;
};

}  // namespace beamsim::explore
