#include "sim/analysis/profile/function_finder.hpp"

namespace beamsim {

FunctionFinder::FunctionFinder(Machine& machine) : tree_(machine) { machine.observe(*this); }

void FunctionFinder::exception_entered(unsigned number, Cycle /*raised*/, Cycle /*started*/) {
  cursors_[number] = {};
}

void FunctionFinder::executed(Cycle /*start*/, std::span<const Executed> instructions) {
  const unsigned exception = tree_.machine().active_exception();
  CallTree::Cursor& cursor = cursors_[exception];
  for (const Executed& record : instructions) cursor = tree_.follow(exception, cursor, record);
}

u32 FunctionFinder::context_of(unsigned exception, CallTree::Cursor cursor) const {
  enum : u32 { at_call, in_call, at_top, kinds };
  if (cursor.kind == Executed::Kind::call) return cursor.site * kinds + at_call;
  const u32 caller = cursor.site != CallTree::none ? tree_.sites()[cursor.site].caller : CallTree::none;
  return caller != CallTree::none ? caller * kinds + in_call : exception * kinds + at_top;
}

void FunctionFinder::make_shortcut(Shortcut& shortcut, unsigned exception, CallTree::Cursor from, u32 path) {
  CallTree::Cursor cursor = from;
  for (size_t index = 0; index < (*table_)[path].instructions; ++index)
    cursor = tree_.follow(exception, cursor, (*table_)[path].known(index));
  shortcut = {path, context_of(exception, from), context_of(exception, cursor), cursor};
}

std::span<const u32> FunctionFinder::paths_of(const Passes& passes) {
  taken_.resize(std::max(taken_.size(), passes.all.entries.size()));
  u32* end = taken_.data();
  // The order of the entries is as hard to predict as the firmware, so this does without a branch.
  for (const LogEntry& entry : passes.all.entries) {
    *end = entry.path;
    end += (*table_)[entry.path].kind == LogEntry::Kind::pass ? 1 : 0;
  }
  return {taken_.data(), end};
}

void FunctionFinder::passed(const Passes& passes) {
  constexpr u32 slots = 1 << 16;
  if (table_ != passes.table) {
    table_ = passes.table;
    shortcuts_.assign(slots, {});
  }
  const unsigned exception = tree_.machine().active_exception();
  CallTree::Cursor& kept = cursors_[exception];
  CallTree::Cursor cursor = kept;
  const auto hash = [](u32 context) { return context * 0x9E3779B9 >> 16; };
  u32 context = context_of(exception, cursor);
  u32 first_slot = hash(context);
  for (const u32 path : paths_of(passes)) {
    Shortcut& shortcut = shortcuts_[(first_slot + path) % slots];
    if (shortcut.from != context || shortcut.path != path) [[unlikely]]
      make_shortcut(shortcut, exception, cursor, path);
    cursor = shortcut.end;
    // As a branch, this lets the host look the next shortcut up before it has read this one.
    if (shortcut.to == context) [[likely]]
      continue;
    context = shortcut.to;
    first_slot = hash(context);
  }
  kept = cursor;
}

}  // namespace beamsim
