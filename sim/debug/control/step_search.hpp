#pragma once

#include <map>
#include <unordered_map>

#include "sim/debug/control/step.hpp"
#include "sim/debug/history/timeline.hpp"
#include "sim/machine/cpu/passes.hpp"
#include "sim/media/image/symbols.hpp"

namespace beamsim {

/// Finds where a step ends, by reading the replay machine's trace.
class Search {
 public:
  explicit Search(Moment origin) : reached_(origin) {}
  virtual ~Search() = default;

  /// Reads the next segment of the run. Going forwards, the timeline must have caught up with the last one.
  virtual void advance() = 0;
  const std::optional<Moment>& found() const { return found_; }
  /// How far it has read.
  Moment reached() const { return reached_; }

 protected:
  Moment reached_;
  std::optional<Moment> found_;
};

/// Searches for the end of a step through code, in either direction.
class StepSearch : public Search, CpuObserver {
 public:
  /// `step` is one of `own_instruction` to `out`. It starts where the timeline is.
  StepSearch(Timeline& timeline, const Symbols& symbols, Step step, Direction direction);
  /// Searches forwards for the first instruction outside `code`, apart from those of interrupts.
  StepSearch(Timeline& timeline, const Symbols& symbols, AddressRange code);

  void advance() override;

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

  /// The call that has led to the stepped function.
  struct Call {
    u32 pc = 0;
    u32 sp = 0;
  };

  void breakpoint_reached(u32 address) override;
  void executed(Cycle start, std::span<const Executed> instructions) override;
  void passed(const Passes& passes) override;
  void exception_entered(unsigned number, Cycle raised, Cycle started) override;
  void exception_returned(unsigned number, Cycle time) override;
  void system_reset() override;

  /// Whether the step has gone on for so long that its segments grow no more.
  bool is_long() const;
  void read_forwards();
  /// From where the replay machine is.
  void collect_until(Moment end);
  void read_backwards();
  std::optional<Call> call_on_stack();
  void run_backwards_to_call();
  static Item item_of(const Executed& record, Moment at);
  bool only_follows_calls() const { return direction_ == Direction::backwards && step_ == Step::out; }
  bool calls_or_returns(const Path& path);
  void read_stretch(Moment& at, const Stretch& stretch);
  /// Moves `at` past the instructions.
  void read(Moment& at, std::span<const Executed> instructions);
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
  AddressRange stepped_code_;  // The step does not end in here.
  bool in_main_program_;
  std::unordered_map<u32, Code> code_;
  std::array<const Code*, 1024> recent_code_{};  // Quicker than the map, and mostly enough.
  std::map<std::pair<std::string, unsigned>, unsigned> lines_;

  PathFilter calling_paths_;
  std::optional<Call> call_;  // Set only for a step out backwards.

  Playhead* replay_ = nullptr;
  Cycle segment_cycles_;
  std::vector<Item> items_;        // Collects a segment, so that it can be read backwards.
  std::vector<Executed> records_;  // Of the stretch that is being read.

  Item last_;          // The instruction of the stepped code that was read last.
  unsigned line_ = 0;  // The source line that is being stepped through.
  bool by_line_ = false;
  bool begun_ = false;    // An instruction of the stepped code has been read.
  bool in_call_ = false;  // The search is inside a call that `last_` makes or returns from.
  int interruptions_ =
      0;  // Counts the handlers that it is inside. It is negative once the stepped code has returned.
};

}  // namespace beamsim
