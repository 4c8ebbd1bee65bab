#include "sim/analysis/profile/cost_table.hpp"

namespace beamsim {
namespace {

/// `known` has run `times` times. Its stalls are those of all of them.
void charge_entry(CostTable::Entry& entry, const Executed& known, u64 times) {
  if (known.kind != Executed::Kind::skipped) entry.runs += times;
  entry.costs[Cause::executing] += times * known.cycles;
  entry.costs[fetch_cause(known)] += known.fetch_stall;
  entry.costs[data_cause(known)] += known.data_stall;
}

template <size_t Count>
void add_block(u32* totals, const u32* words, u32 times) {
  using Vector = u32 __attribute__((vector_size(16), aligned(sizeof(u32)), may_alias));
  for (size_t i = 0; i < Count * sizeof(u32) / sizeof(Vector); ++i)
    reinterpret_cast<Vector*>(totals)[i] += times * reinterpret_cast<const Vector*>(words)[i];
}

}  // namespace

void CostTable::add(std::span<const Executed> instructions) {
  for (const Executed& record : instructions) charge_entry(entries_[record.pc], record, 1);
}

template <class Times>
const u32** CostTable::add_stretch(std::span<const u32> words, Times times, const u32** listed) {
  PathSums* const all_sums = sums_.data();
  const u32* const end = words.data() + words.size();
  for (const u32* pass = words.data(); pass != end;) {
    const PathTag tag{pass[PassLayout::tag_word]};
    PathSums& sums = all_sums[tag.number()];
    if (sums.first_word == PathSums::unplaced) [[unlikely]]
      place(sums, (*table_)[tag.number()]);
    sums.passes += times;
    // The order of the paths is as hard to predict as the firmware, so this does without a branch.
    *listed = pass;
    listed += sums.is_listed ? 1 : 0;
    u32* const totals = &words_[sums.first_word];
    size_t at = 0;
    do {
      add_block<block_words>(totals + at, pass + at, times);
      at += block_words;
    } while (at < tag.words());
    pass += tag.words();
  }
  return listed;
}

std::span<const u32* const> CostTable::add(const Passes& passes) {
  prepare_for(passes);
  const u32** listed = listed_.data();
  passes.for_each_stretch([&](const Stretch& stretch) {
    listed = stretch.times == 1 ? add_stretch(stretch.words, std::integral_constant<u32, 1>(), listed)
                                : add_stretch(stretch.words, stretch.times, listed);
  });
  return {listed_.data(), listed};
}

void CostTable::prepare_for(const Passes& passes) {
  // No sum can overflow in so many cycles, although some instructions take none.
  constexpr Cycle max_summed_cycles = Cycle{1} << 30;
  const Cycle cycles = passes.end - passes.start;
  if (table_ != passes.table || summed_cycles_ + cycles > max_summed_cycles) {
    add_sums_to(entries_);
    table_ = passes.table;
    sums_.clear();
    words_.clear();
    summed_cycles_ = 0;
  }
  summed_cycles_ += cycles;
  sums_.resize(table_->size());
  listed_.resize(std::max(listed_.size(), passes.words.size() / Path::word_multiple));
}

void CostTable::place(PathSums& sums, const Path& path) {
  sums.first_word = static_cast<u32>(words_.size());
  sums.is_listed = path.stack_moves != 0 || path.device_addresses != 0;
  words_.resize(words_.size() + size_t{(path.words + block_words - 1) / block_words} * block_words);
}

void CostTable::add_sums_to(Entries& entries) const {
  for (u32 number = 0; number < sums_.size(); ++number) {
    const PathSums& sums = sums_[number];
    if (sums.passes == 0) continue;
    const Pass all{(*table_)[number], &words_[sums.first_word]};
    for (size_t index = 0; index < all.path.instructions; ++index) {
      const Cycle extra_cycles = all.word(all.path.layout->instructions[index].extra_cycles);
      Executed record = all.record(index);
      record.cycles -= static_cast<u8>(extra_cycles);  // Their sum does not fit there.
      Entry& entry = entries[record.pc];
      charge_entry(entry, record, sums.passes);
      entry.costs[Cause::executing] += extra_cycles;
    }
  }
}

std::map<u32, CostTable::Entry> CostTable::entries() const {
  Entries all = entries_;
  add_sums_to(all);
  return {all.begin(), all.end()};
}

Blame CostTable::blame() const {
  Blame blame;
  for (const auto& [pc, entry] : entries()) {
    if (entry.costs.total() == 0) continue;
    blame.costs += entry.costs;
    blame.instructions.push_back({pc, entry.costs});
  }
  return blame;
}

}  // namespace beamsim
