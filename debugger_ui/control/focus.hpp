#pragma once

#include "sim/debug/inspection/line_survey.hpp"

namespace beamsim::ui {

class Player;

/// The frame, the line and the code that the panels show. A survey is made only when a panel asks
/// for it. During play it is made in slices, and only so often that it takes a small part of the host's time.
class Focus : NonCopyable {
 public:
  /// A request to show an address. `serial` changes with each request, so that every panel follows it once.
  struct Place {
    u32 address = 0;
    u64 serial = 0;
    /// Set where the line to show is not the address's own, as for the call of an inlined function.
    std::optional<SourceLine> source;

    void show(u32 wanted) { *this = {wanted, serial + 1}; }
  };
  struct Pixel {
    unsigned column;
    unsigned line;
    PixelOrigin origin;
  };

  explicit Focus(Player& player) : player_(player) { restart(); }

  /// Call it when the player has another session or history.
  void restart();
  /// During play, works a little on the next survey.
  void advance();
  /// Call it before the player lets go of its session.
  void drop_survey() { surveyor_->cancel(); }
  /// Call it before the panels are drawn.
  void update();

  /// The machine has halted inside the frame in view. Otherwise the last complete frame is in view.
  bool mid_frame() const { return mid_frame_; }
  /// The record of the frame in view, or of the one before if it has never been completed.
  const FrameRecord* record();
  const FrameSurvey* frame();

  /// The chosen line; or else the beam's in mid-frame, or the one with the least slack.
  unsigned line_number();
  bool line_is_chosen() const { return chosen_line_.has_value(); }
  void choose_line(std::optional<unsigned> line) { chosen_line_ = line; }
  const LineSurvey* line();
  /// The cycles of each instruction, in the frame or in the line.
  const FrameSurvey::Costs& costs();
  /// Changes whenever the survey of the frame or of the line does.
  u64 revision() const { return frame_revision_ + line_revision_; }
  u64 frame_revision() const { return frame_revision_; }

  /// Traces a pixel of the picture on the screen to its origin, and shows that in the panels.
  void pick(unsigned column, unsigned line, bool of_frame_in_progress);

  Place code;
  Place memory;
  std::optional<Pixel> pixel;
  std::optional<unsigned> hovered_line;  ///< All panels highlight this line.
  std::optional<unsigned>
      hovering_line;  ///< A panel sets this, and it is `hovered_line` in the next drawing.
  bool costs_of_line = false;

 private:
  struct Segment {
    Cycle start = 0;
    Cycle end = 0;
  };

  std::optional<Segment> segment(bool in_progress);
  void follow_stop();
  void begin_survey();
  void take_survey(std::optional<FrameSurvey> survey);

  Player& player_;
  std::optional<Surveyor> surveyor_;
  bool mid_frame_ = false;
  std::optional<unsigned> chosen_line_;
  u64 stops_seen_ = 0;
  u64 debugger_revision_ = 0;

  std::optional<FrameSurvey> frame_;
  bool frame_is_fresh_ = false;
  unsigned worst_line_ = 0;
  bool wants_frame_ = false;  // A panel has asked for it since the last update.
  double survey_seconds_ = 0;
  double usual_survey_seconds_ = 0.04;
  double next_survey_ = 0;  // In host seconds.
  std::optional<LineSurvey> line_;
  std::optional<unsigned> surveyed_line_;
  u64 frame_revision_ = 0;
  u64 line_revision_ = 0;
};

}  // namespace beamsim::ui
