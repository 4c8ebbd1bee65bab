#include "sim/analysis/profile/blame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "base/text.hpp"

namespace beamsim {
namespace {

std::string block_name(u32 address, u32 size) {
  const u32 first = address - address % size;
  return fmt::format("{:#010x}-{:#010x}", first, first + size - 1);
}

std::string group_name(u32 pc, Grouping grouping, const Symbols& symbols) {
  constexpr u32 code_block = 256;
  if (pc == Blame::no_instruction) return "(entry, exit, sleep)";
  if (grouping == Grouping::source) {
    const std::optional<SourceLine> source = symbols.line_at(pc);
    return source ? source->brief() : symbols.describe(pc);
  }
  if (grouping == Grouping::inlined) {
    if (const std::vector<Inlined> chain = symbols.inlined_at(pc); !chain.empty()) return chain.back().name;
  }
  const Symbol* function = symbols.routine_at(pc);
  return function != nullptr ? function->name : block_name(pc, code_block);
}

/// Adds up shares of the same name.
class Tally {
 public:
  void add(const Share& part) {
    auto& [share, greatest] = shares_.try_emplace(part.name, Share{part.name, 0, part.size}, 0).first->second;
    share.costs += part.costs;
    if (part.costs.total() <= greatest) return;
    greatest = part.costs.total();
    share.address = part.address;
  }

  std::vector<Share> costliest_first() const {
    std::vector<Share> list;
    list.reserve(shares_.size());
    for (const auto& [name, entry] : shares_) list.push_back(entry.first);
    std::ranges::stable_sort(list, std::greater(), [](const Share& share) { return share.costs.total(); });
    return list;
  }

 private:
  std::map<std::string, std::pair<Share, Cycle>> shares_;
};

/// Walks through a span of time, giving each cycle to one instruction and one cause.
class Ledger {
 public:
  Ledger(Cycle from, Cycle to) : time_(from), to_(to) {}

  /// Charges the cycles up to `end` that have not been charged yet, and returns how many they are.
  Cycle charge_until(Cycle end, u32 pc, Cause cause) {
    end = std::min(end, to_);
    if (end <= time_) return 0;
    const Cycle cycles = end - time_;
    time_ = end;
    instructions_[pc][cause] += cycles;
    return cycles;
  }

  void charge_instruction(const Executed& record, Cycle start) {
    const Cycle fetched = start + record.fetch_stall;
    charge_until(fetched, record.pc, fetch_cause(record));
    const Cycle stall = charge_until(fetched + record.data_stall, record.pc, data_cause(record));
    if (stall != 0 && data_cause(record) == Cause::flash_data) flash_reads_[record.data_address] += stall;
    charge_until(start + cycles_of(record), record.pc, Cause::executing);
  }

  Blame blame() const {
    Blame blame;
    blame.instructions.reserve(instructions_.size());
    for (const auto& [pc, costs] : instructions_) {
      blame.costs += costs;
      blame.instructions.push_back({pc, costs});
    }
    std::ranges::sort(blame.instructions, {}, &Blame::Instruction::pc);
    for (const auto& [address, stall] : flash_reads_) blame.flash_reads.push_back({address, stall});
    return blame;
  }

 private:
  Cycle time_;
  Cycle to_;
  std::unordered_map<u32, Costs> instructions_;
  std::map<u32, Cycle> flash_reads_;
};

/// Whether it is a routine of libgcc, such as `__adddf3`, or of the maths library that works on doubles.
bool emulates_doubles(std::string_view function) {
  if (function.starts_with("__ieee754_") || function.starts_with("__kernel_"))
    return !function.ends_with('f');
  return function.starts_with("__aeabi_d") || function.starts_with("__aeabi_cd") ||
         (function.starts_with("__") && (function.ends_with("df2") || function.ends_with("df3")));
}

const char* advice_on_flash_code(const Board& board) {
  return board.outline().flash_cache == FlashCache::accelerator
             ? "are flash misses on the code of `{}`: the cache holds 1 KB, so unroll and inline less"
             : "are flash misses on the code of `{}`: the cache holds 64 bytes, so run it from RAM";
}

const char* advice_on_sram(const Board& board) {
  if (board.outline().processor == Processor::cortex_m0_plus) return "are waits for SRAM in `{}`";
  return board.memory().ccm.size != 0
             ? "are waits for SRAM in `{}`: keep its code in flash, and its data in CCM or apart from DMA's"
             : "are waits for SRAM in `{}`: keep its code in flash";
}

}  // namespace

std::string_view cause_key(Cause cause) {
  constexpr std::array keys{"executing",  "flash_instruction", "flash_data", "bus_contention",
                            "peripheral", "exception",         "waiting",    "preempted"};
  return keys.at(static_cast<size_t>(cause));
}

std::string_view cause_name(Cause cause) {
  constexpr std::array names{
      "executing",         "flash instruction misses", "flash data misses", "bus contention",
      "peripheral access", "exception entry and exit", "waiting to start",  "pre-empted"};
  return names.at(static_cast<size_t>(cause));
}

Costs& Costs::operator+=(const Costs& other) {
  for (const Cause cause : all_causes) (*this)[cause] += other[cause];
  return *this;
}

Cycle Costs::total() const { return std::accumulate(cycles.begin(), cycles.end(), Cycle{0}); }

std::vector<Share> by_cause(const Costs& costs) {
  Tally tally;
  for (const Cause cause : all_causes) {
    Share share{std::string(cause_name(cause))};
    share.costs[cause] = costs[cause];
    if (costs[cause] != 0) tally.add(share);
  }
  return tally.costliest_first();
}

std::vector<Share> shortened(std::vector<Share> shares, size_t max_shares) {
  if (shares.size() <= max_shares) return shares;
  Share rest{fmt::format("({} more)", shares.size() - max_shares + 1)};
  for (; shares.size() >= max_shares; shares.pop_back()) rest.costs += shares.back().costs;
  shares.push_back(rest);
  return shares;
}

std::vector<Share> Blame::by(Grouping grouping, const Symbols& symbols) const {
  Tally tally;
  for (const auto& [pc, spent] : instructions) tally.add({group_name(pc, grouping, symbols), pc, 0, spent});
  return tally.costliest_first();
}

std::vector<Share> Blame::by_flash_data(const Symbols& symbols) const {
  constexpr u32 data_block = 4096;
  Tally tally;
  for (const auto& [address, stall] : flash_reads) {
    Share share{.address = address};
    if (const Symbol* object = symbols.object_at(address)) {
      share = {object->name, object->address, object->size};
    } else if (const Symbol* function = symbols.function_at(address)) {
      share.name = "the constants of " + function->name;
    } else {
      share.name = block_name(address, data_block);
    }
    share.costs[Cause::flash_data] = stall;
    tally.add(share);
  }
  return tally.costliest_first();
}

std::vector<std::pair<std::string, std::vector<Share>>> Blame::tables(const Symbols& symbols) const {
  const std::vector<Share> functions = by(Grouping::function, symbols);
  const std::vector<Share> inlined = by(Grouping::inlined, symbols);
  std::vector<std::pair<std::string, std::vector<Share>>> all{{"By cause", by_cause(costs)},
                                                              {"By function", functions}};
  if (!std::ranges::equal(functions, inlined, {}, &Share::name, &Share::name))
    all.emplace_back("By inlined function", inlined);
  all.emplace_back("By source line", by(Grouping::source, symbols));
  if (!flash_reads.empty()) all.emplace_back("By data in flash", by_flash_data(symbols));
  return all;
}

Blame blame_call(const Trace& trace, const HandlerCall& call) {
  return blame_call(trace.pieces_between(call.raised, call.work_end()), call);
}

Blame blame_call(const std::vector<Trace::Piece>& pieces, const HandlerCall& call) {
  Ledger ledger(call.raised, call.work_end());
  for (const Trace::Piece& piece : pieces) {
    // A gap between pieces is exception entry or exit. Before the trace began, it can only count as waiting.
    const bool known = &piece != pieces.data();
    ledger.charge_until(piece.start, Blame::no_instruction, known ? Cause::exception : Cause::waiting);
    ledger.charge_until(piece.start + piece.sleep, Blame::no_instruction, Cause::waiting);
    const bool is_origin = call.origin != 0 && piece.exception == call.origin && piece.start < call.started;
    const bool started = piece.start >= call.started;
    Cycle time = piece.start;
    for (const Executed& record : piece.instructions()) {
      if (is_origin || (started && piece.exception == call.exception)) {
        ledger.charge_instruction(record, time);
      } else {
        ledger.charge_until(time + cycles_of(record), record.pc, started ? Cause::preempted : Cause::waiting);
      }
      time += cycles_of(record);
    }
  }
  if (call.work_end() != never) ledger.charge_until(call.work_end(), Blame::no_instruction, Cause::exception);
  return ledger.blame();
}

std::vector<std::string> advise(const Blame& blame, Cycle budget, const Image& image) {
  if (2 * blame.costs.total() < budget) return {};
  const Symbols& symbols = image.symbols;
  constexpr Cycle min_part = 20;  // Less than a twentieth of the line is not worth a sentence.
  std::multimap<Cycle, std::string, std::greater<>> advice;
  const auto offer = [&](Cycle cycles, const std::string& what) {
    if (cycles == 0 || cycles * min_part < blame.costs.total()) return;
    advice.emplace(cycles, fmt::format("{} of this line's cycles {}", with_separators(cycles), what));
  };
  const auto offer_top = [&](const std::vector<Share>& shares, Cause cause, const char* what) {
    const auto top = std::ranges::max_element(shares, {}, [&](const Share& one) { return one.costs[cause]; });
    if (top != shares.end()) offer(top->costs[cause], fmt::format(fmt::runtime(what), top->name));
  };

  for (const Share& data : blame.by_flash_data(symbols)) {
    const char* cure =
        data.size < image.memory_map().sram.size ? "keep it in RAM" : "copy the part in use to RAM";
    offer(data.costs.total(), data.size == 0 ? "are flash misses on " + data.name
                                             : fmt::format("are flash misses on `{}` ({}): {}", data.name,
                                                           describe_size(data.size), cure));
  }
  const std::vector<Share> functions = blame.by(Grouping::function, symbols);
  Cycle in_doubles = 0;
  for (const Share& function : functions)
    in_doubles += emulates_doubles(function.name) ? function.costs.total() : 0;
  offer(in_doubles, "go to `double` arithmetic, which runs in software: use `float`, `0.5f` and `sqrtf`");
  offer_top(functions, Cause::flash_instruction, advice_on_flash_code(*image.board));
  offer_top(functions, Cause::bus_contention, advice_on_sram(*image.board));
  offer_top(functions, Cause::peripheral, "are waits for peripheral registers in `{}`");
  offer_top(functions, Cause::waiting, "pass in `{}` before the handler can start");
  offer_top(functions, Cause::preempted, "go to `{}`, which pre-empts the handler: lower its priority");
  offer_top(blame.by(Grouping::source, symbols), Cause::executing, "are spent executing {}");

  std::vector<std::string> sentences;
  sentences.reserve(advice.size());
  for (auto& [cycles, sentence] : advice) sentences.push_back(std::move(sentence));
  return sentences;
}

}  // namespace beamsim
