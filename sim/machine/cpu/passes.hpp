#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "sim/machine/cpu/executed.hpp"

/// What host code has run, in brief. Most of an instruction's record is known when it is translated, so host
/// code logs only the rest: the addresses that it reaches, and an entry for each stall and for each *pass*
/// through a translation.
namespace beamsim {

struct LoggedInstruction {
  Executed known;
  bool logs_address = false;  ///< Otherwise its address is known, or has an entry.
};

/// The instructions of one translation.
using PassLayout = std::vector<LoggedInstruction>;

struct LogEntry {
  /// What the value is. The entries of a pass come in the order of its instructions.
  enum class Kind : u8 {
    pass,  ///< It is 1, and this is the last entry of the pass.
    fetch_stall,
    data_stall,
    extra_cycles,   ///< They add to the cycles that are known.
    stack_pointer,  ///< After the instruction, which has written it.
    device_address,
  };

  u32 path;  ///< The number of the path that ends at its instruction, which also gives its kind.
  u32 value;
};

/// The way from the start of a translation to a place where it logs an entry.
struct Path {
  const PassLayout* layout = nullptr;
  u16 instructions = 0;
  u16 addresses = 0;  ///< How many it logs.
  LogEntry::Kind kind = LogEntry::Kind::pass;
  // A branch that leaves the translation differs from its layout in these.
  Executed::Kind last_kind = Executed::Kind::plain;
  u8 last_cycles = 0;

  /// All of an instruction's record that is the same in every pass.
  Executed known(size_t index) const;
  Executed last() const { return known(instructions - 1U); }
  bool runs(u32 address) const;
};

/// It only grows. The recompiler begins a new one when it discards its translations.
class PathTable : NonCopyable {
 public:
  PassLayout& add_layout() { return layouts_.emplace_back(); }
  /// Adds the path through the first `count` instructions, which must be at least one, and returns its
  /// number. `last` replaces what the layout knows of the last.
  u32 add_path(const PassLayout& layout, size_t count, LogEntry::Kind kind, const Executed* last = nullptr);

  const Path& operator[](u32 number) const { return paths_[number]; }
  u32 size() const { return static_cast<u32>(paths_.size()); }

 private:
  std::deque<PassLayout> layouts_;
  std::vector<Path> paths_;
};

/// Passes that have run `times` times over. Only a wait loop has more than one.
struct Stretch {
  const PathTable* table = nullptr;
  std::span<const LogEntry> entries;
  std::span<const u32> addresses;
  u32 sp = 0;  ///< As it begins.
  u32 times = 1;

  /// Appends the records of one time.
  void expand_once(std::vector<Executed>& records) const;
  Stretch first_pass() const;
  Stretch last_pass() const;

  /// A place between two passes, as counts of entries and addresses.
  struct Place {
    u32 entry = 0;
    u32 address = 0;
  };
  Place end() const { return {static_cast<u32>(entries.size()), static_cast<u32>(addresses.size())}; }
  /// Takes the passes before `place` off its front, and returns them.
  Stretch take_until(Place place);
};

/// Passes that ran back to back. It is a view of a `PassLog`.
struct LoggedPasses {
  /// The passes from `begin` to `end` stand for this many times.
  struct Repeat {
    Stretch::Place begin;
    Stretch::Place end;
    u32 times = 0;
  };

  Stretch all;  ///< Without the repeats.
  std::span<const Repeat> repeats;

  template <class Visit>
  void for_each_stretch(Visit visit) const;
  /// Appends just what Unicorn would have recorded. It costs more than running them did.
  void expand(std::vector<Executed>& records) const;
};

/// A batch of passes, as observers get it.
struct Passes : LoggedPasses {
  Cycle start = 0;
  Cycle end = 0;
  u64 instructions = 0;
  /// The few entries that hold a stack pointer or a register's address, over again.
  std::span<const LogEntry> pointers;
  const std::shared_ptr<PathTable>& table;
  std::vector<Executed>& expanded;  ///< It is empty until `records` fills it.

  std::span<const Executed> records() const;
};

/// Remembers which paths pass a test.
class PathFilter {
 public:
  /// Whether `test` accepts the path of any of the entries.
  template <class Test>
  bool finds_any(const Passes& passes, Test test);
  /// Call it when the test has changed.
  void clear() { accepted_.clear(); }

 private:
  std::shared_ptr<const PathTable> table_;
  std::vector<u8> accepted_;  // By path.
};

/// Where host code writes its passes. One batch follows another until the log is rewound, so that an observer
/// can keep the latest without copying them.
class PassLog : NonCopyable {
 public:
  template <class Item>
  struct Tape {
    Item* cursor = nullptr;  ///< Host code moves it.
    Item* batch = nullptr;   ///< Where the batch in progress begins.
    std::unique_ptr<Item[]> items;
  };

  Tape<LogEntry> entries;
  Tape<u32> addresses;
  Tape<LogEntry> pointers;  ///< It holds one batch only.
  std::shared_ptr<PathTable> table = std::make_shared<PathTable>();

  /// Makes room for batches of that many instructions.
  void reserve(size_t instructions);
  bool empty() const { return entries.cursor == entries.batch; }
  /// The batch in progress, which began with that stack pointer.
  Passes passes(Cycle start, Cycle end, u64 instructions, u32 first_sp);
  void end_batch();
  /// Whether it must be rewound before the next batch.
  bool is_full() const;
  void rewind();

  // For the iterations of a wait loop that are skipped.
  void add(LogEntry entry) { *entries.cursor++ = entry; }
  /// Ends that many passes along the same path as the last. They reach the same `count` addresses.
  void add_again(u32 path, u32 count, u32 times) {
    entries.cursor = std::fill_n(entries.cursor, times, LogEntry{path, 1});
    const u32* last = addresses.cursor - count;
    if (count == 1) {
      addresses.cursor = std::fill_n(addresses.cursor, times, u32{*last});
    } else {
      for (; times > 0; --times) addresses.cursor = std::copy_n(last, count, addresses.cursor);
    }
  }
  /// The last `count` passes, which took that path, run that many more times. They must follow another such.
  void repeat(u32 path, u32 count, u32 more_times);

 private:
  std::vector<LoggedPasses::Repeat> repeats_;  // Its capacity is reserved, so it never moves.
  size_t first_repeat_ = 0;                    // Of the batch in progress.
  std::vector<Executed> expanded_;
};

inline Executed Path::known(size_t index) const {
  Executed record = (*layout)[index].known;
  if (index + 1 == instructions) {
    record.kind = last_kind;
    record.cycles = last_cycles;
  }
  return record;
}

template <class Visit>
void LoggedPasses::for_each_stretch(Visit visit) const {
  Stretch rest = all;
  Stretch::Place done;
  const auto take_until = [&](Stretch::Place place) {
    const Stretch taken = rest.take_until({place.entry - done.entry, place.address - done.address});
    done = place;
    return taken;
  };
  for (const Repeat& repeat : repeats) {
    visit(take_until(repeat.begin));
    Stretch repeated = take_until(repeat.end);
    repeated.times = repeat.times;
    visit(repeated);
  }
  visit(rest);
}

template <class Test>
bool PathFilter::finds_any(const Passes& passes, Test test) {
  if (table_ != passes.table) {
    table_ = passes.table;
    clear();
  }
  while (accepted_.size() < table_->size()) accepted_.push_back(test((*table_)[accepted_.size()]) ? 1 : 0);
  u8 found = 0;
  for (const LogEntry& entry : passes.all.entries) found |= accepted_[entry.path];
  return found != 0;
}

}  // namespace beamsim
