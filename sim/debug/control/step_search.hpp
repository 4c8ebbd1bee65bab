#pragma once

#include <unordered_map>

#include "sim/debug/history/timeline.hpp"

namespace beamsim {

enum class Direction { forwards, backwards };

enum class Step {
  instruction,      ///< Taking an exception is a step too.
  own_instruction,  ///< This and the next three run through any interrupt that comes.
  source_line,      ///< Into calls. Without line numbers, an instruction.
  over,             ///< The same, through calls.
  out,              ///< To the caller, or out of a handler.
  scanline,         ///< To the first instruction after the leading edge of horizontal sync.
  video_frame,      ///< The same for vertical sync.
  game_frame,       ///< To where the main program leaves its wait.
};

/// Finds where a step ends, by reading the scout's trace.
class Search {
 public:
  explicit Search(Moment origin) : reached_(origin) {}
  virtual ~Search() = default;

  /// Reads a further stretch of the run. Going forwards, the timeline must have caught up with the last.
  virtual void read_on() = 0;
  const std::optional<Moment>& found() const { return found_; }
  /// How far it has read.
  Moment reached() const { return reached_; }

 protected:
  Moment reached_;
  std::optional<Moment> found_;
};

/// For the steps through code, in either direction.
class StepSearch : public Search, CpuObserver {
 public:
  /// `step` is one of `own_instruction` to `out`. It starts where the timeline is.
  StepSearch(Timeline& timeline, const Symbols& symbols, Step step, Direction direction);

  void read_on() override;

 private:
  struct Item {
    enum class Kind : u8 { plain, call, branch, entered, returned, reset };

    Moment at;
    u32 pc = 0;
    u32 sp = 0;
    Kind kind = Kind::plain;
  };
  struct Code {
    u32 address = 0;
    unsigned line = 0;  ///< Equal for the same line of the same file, and 0 where it is not known.
    bool returns = false;
  };

  void executed(Cycle start, std::span<const Executed> instructions) override;
  void exception_entered(unsigned number, Cycle raised, Cycle started) override;
  void exception_returned(unsigned number, Cycle time) override;
  void system_reset() override;

  void read_forwards();
  void read_backwards();
  void take(const Item& item);
  void consider(const Item& item);
  void consider_next(const Item& item);
  void consider_previous(const Item& item);
  const Code& code_at(u32 address);
  bool returns(const Item& item) { return item.kind == Item::Kind::branch && code_at(item.pc).returns; }
  bool skips_calls() const { return step_ == Step::over || step_ == Step::out; }

  Timeline& timeline_;
  const Symbols& symbols_;
  Step step_;
  Direction direction_;
  std::unordered_map<u32, Code> code_;
  std::array<const Code*, 1024> recent_code_{};  // Quicker than the map, and mostly enough.
  std::map<std::pair<std::string, unsigned>, unsigned> lines_;

  Playhead* scout_ = nullptr;
  Cycle stretch_;
  std::vector<Item> items_;  // Of a stretch that is to be read backwards.

  Item last_;          // The instruction of the stepped code that was read last.
  unsigned line_ = 0;  // The one being stepped through.
  bool by_line_ = false;
  bool begun_ = false;     // Some of it has been read.
  bool in_call_ = false;   // Reading through a call that `last_` makes, or returns from.
  int interruptions_ = 0;  // Handlers being read through. Negative once the stepped one is left.
};

}  // namespace beamsim
