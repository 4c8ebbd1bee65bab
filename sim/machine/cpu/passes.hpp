#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "sim/machine/cpu/executed.hpp"

/// What host code has run, in brief. Most of an instruction's record is known when it is translated, so host
/// code logs only the rest: a few words for each pass through a translation.
namespace beamsim {

struct LoggedInstruction {
  static constexpr u16 no_word = 0;

  Executed known;
  // The words of a pass that hold these members of the record.
  u16 fetch_stall = no_word;
  u16 data_stall = no_word;
  u16 data_address = no_word;
  u16 extra_cycles = no_word;  ///< They add to `known.cycles`.
  u16 sp = no_word;            ///< Instructions share one until the stack pointer is written.
};

/// The instructions of one translation.
struct PassLayout {
  static constexpr u16 tag_word = 0;
  static constexpr u16 first_sp_word = 1;

  std::vector<LoggedInstruction> instructions;  ///< The words of each lie above those of the one before.
  // What observers look for in every pass, in order.
  std::vector<u16> memory_addresses;  ///< The words that hold them. Literals are left out.
  std::vector<u16> device_addresses;  ///< Likewise, without stores to the I/O port.
  std::vector<u16>
      stack_moves;  ///< The instructions that write the stack pointer, and those that follow them.
};

/// The way from the start of a translation to one of its exits.
struct Path {
  /// Passes are padded with zeros to a multiple of this, so that they can be summed as vectors.
  static constexpr unsigned word_multiple = 4;

  const PassLayout* layout = nullptr;
  u16 instructions = 0;
  u16 words = 0;
  u32 lowest_pc = 0;
  u32 highest_pc = 0;
  // A branch that leaves the translation differs from its layout in these.
  Executed::Kind last_kind = Executed::Kind::plain;
  u8 last_cycles = 0;
  // How many items of the layout's lists lie on it.
  u16 memory_addresses = 0;
  u16 device_addresses = 0;
  u16 stack_moves = 0;
};

/// Names a path in the first word of a pass. It also holds the length of the pass, so that the next one can
/// be found without waiting for a look-up.
struct PathTag {
  static constexpr unsigned length_bits = 8;

  u32 number() const { return word >> length_bits; }
  u32 words() const { return (word & low_bits(length_bits)) * Path::word_multiple; }

  u32 word = 0;
};

/// It only grows. The recompiler begins a new one when it discards its translations.
class PathTable : NonCopyable {
 public:
  PassLayout& add_layout() { return layouts_.emplace_back(); }
  /// Adds the path through the first `count` instructions, which must be at least one.
  /// `last` replaces what the layout knows of the last.
  PathTag add_path(const PassLayout& layout, size_t count, const Executed& last);

  const Path& operator[](u32 number) const { return paths_[number]; }
  size_t size() const { return paths_.size(); }

 private:
  std::deque<PassLayout> layouts_;
  std::vector<Path> paths_;
};

/// One run along a path.
struct Pass {
  const Path& path;
  const u32* words;

  u32 number() const { return PathTag{words[PassLayout::tag_word]}.number(); }
  u32 word(u16 index) const { return index != LoggedInstruction::no_word ? words[index] : 0; }
  Executed record(size_t index) const;
  bool runs(u32 address) const;
  /// Whether the address of any of its accesses to memory passes `test`.
  template <class Test>
  bool uses_memory(Test test) const;
  template <class Test>
  bool uses_device(Test test) const;
};

/// Passes that have run `times` times over. Only a wait loop has more than one.
struct Stretch {
  const PathTable& table;
  std::span<const u32> words;
  u32 times = 1;

  template <class Visit>
  void for_each(Visit visit) const;
  /// Appends the records of one time.
  void expand_once(std::vector<Executed>& records) const;
};

/// Passes that ran back to back. It is a view of a `PassLog`.
struct Passes {
  /// This many words after the last may be read, so that a pass can be taken in blocks of one size.
  static constexpr unsigned slack_words = 16;

  /// The words from `begin` to `end` stand for this many times.
  struct Repeat {
    u32 begin = 0;
    u32 end = 0;
    u32 times = 0;
  };

  Cycle start = 0;
  Cycle end = 0;
  u64 instructions = 0;
  const std::shared_ptr<PathTable>& table;
  std::span<const u32> words;
  std::span<const Repeat> repeats;
  std::vector<Executed>& expanded;  ///< It is empty until `records` fills it.

  template <class Visit>
  void for_each_stretch(Visit visit) const;
  /// Whether any `Pass` passes `test`.
  template <class Test>
  bool any(Test test) const;
  /// Just what Unicorn would have recorded. It costs more than running them did.
  std::span<const Executed> records() const;
};

/// Where host code writes its passes. From the cursor on it holds zeros, to which stalls are added.
class PassLog : NonCopyable {
 public:
  /// The next pass begins here. Host code moves it.
  u32* cursor = nullptr;
  std::shared_ptr<PathTable> table = std::make_shared<PathTable>();

  /// Makes room for that many instructions. The log must be empty.
  void reserve(size_t instructions);
  bool empty() const { return cursor == words_.data(); }
  Passes passes(Cycle start, Cycle end, u64 instructions);
  void clear();

  // For the iterations of a wait loop that are skipped.
  /// Logs the last pass, which took that path, once more but without stalls. Returns its words.
  u32* add_again(PathTag path);
  /// The last `count` passes, which took that path, run that many more times.
  void repeat(PathTag path, u32 count, u32 more_times);

 private:
  std::vector<u32> words_;
  std::vector<Passes::Repeat> repeats_;
  std::vector<Executed> expanded_;
};

inline Executed Pass::record(size_t index) const {
  const LoggedInstruction& logged = path.layout->instructions[index];
  Executed record = logged.known;
  if (index + 1 == path.instructions) {
    record.kind = path.last_kind;
    record.cycles = path.last_cycles;
  }
  record.data_address = word(logged.data_address);
  record.fetch_stall = word(logged.fetch_stall);
  record.data_stall = word(logged.data_stall);
  record.cycles += word(logged.extra_cycles);
  record.sp = words[logged.sp];
  return record;
}

template <class Test>
bool Pass::uses_memory(Test test) const {
  for (size_t i = 0; i < path.memory_addresses; ++i) {
    if (test(words[path.layout->memory_addresses[i]])) return true;
  }
  return false;
}

template <class Test>
bool Pass::uses_device(Test test) const {
  for (size_t i = 0; i < path.device_addresses; ++i) {
    if (test(words[path.layout->device_addresses[i]])) return true;
  }
  return false;
}

inline bool Pass::runs(u32 address) const {
  if (address < path.lowest_pc || address > path.highest_pc) return false;
  for (size_t index = 0; index < path.instructions; ++index) {
    if (path.layout->instructions[index].known.pc == address) return true;
  }
  return false;
}

template <class Visit>
void Stretch::for_each(Visit visit) const {
  const u32* const end = words.data() + words.size();
  for (const u32* at = words.data(); at != end;) {
    const PathTag tag{at[PassLayout::tag_word]};
    visit(Pass{table[tag.number()], at});
    at += tag.words();
  }
}

template <class Visit>
void Passes::for_each_stretch(Visit visit) const {
  size_t done = 0;
  for (const Repeat& repeat : repeats) {
    visit(Stretch{*table, words.subspan(done, repeat.begin - done)});
    visit(Stretch{*table, words.subspan(repeat.begin, repeat.end - repeat.begin), repeat.times});
    done = repeat.end;
  }
  visit(Stretch{*table, words.subspan(done)});
}

template <class Test>
bool Passes::any(Test test) const {
  bool found = false;
  Stretch{*table, words}.for_each([&](const Pass& pass) { found = found || test(pass); });
  return found;
}

}  // namespace beamsim
