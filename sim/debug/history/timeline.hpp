#pragma once

#include <functional>

#include "sim/debug/history/journal.hpp"
#include "sim/debug/history/playhead.hpp"

namespace beamsim {

/// A session's run with its history. At the present, moving makes history. Before it, the machine replays,
/// unheard by the session's observers, and new input waits.
class Timeline : public Playhead {
 public:
  Timeline(Session& session, size_t max_bytes);
  ~Timeline() override;

  void move(Gait gait, Cycle limit) override;
  void restore(Moment moment) override;
  void return_to_present();

  bool in_past() const { return in_past_; }
  Moment oldest() const { return snapshots_.oldest(); }
  Moment present() const { return in_past_ ? present_.at : now(); }
  size_t bytes() const;
  const Journal& journal() const { return journal_; }

  /// A player has pressed something in the past.
  bool player_intervenes();
  /// Makes this moment the present, and drops the input that followed it.
  void take_over();
  /// Makes this moment the present, and changes the machine in a way that the history keeps.
  void edit(const std::function<void()>& change);
  /// Changes the present to another run altogether, with a new history. If `change` throws, it must change
  /// nothing.
  void begin_anew(const std::function<void()>& change);

  /// A second machine, at `from` in the same run, that traces instructions.
  Playhead& scout(Moment from);
  /// The same at the nearest snapshot, which takes no time.
  Playhead& scout_before(Moment from);
  /// Gives it the input that has come since.
  void brief_scout();

 private:
  void hold_input_back();
  void become_present();
  void drop_future();

  Session& session_;
  Snapshots snapshots_;
  Journal journal_;
  u64 frames_seen_ = 0;

  bool in_past_ = false;
  PlainState present_;  // Empty once the present has moved on.
  size_t present_inputs_ = 0;
  std::vector<InputEvent> held_back_;

  std::unique_ptr<Machine> scout_machine_;
  std::optional<Playhead> scout_;
};

}  // namespace beamsim
