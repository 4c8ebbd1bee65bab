#include "sim/media/card/folder/folder_restore.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <functional>
#include <map>

#include "base/user_error.hpp"
#include "sim/media/card/folder/folder_step.hpp"

namespace beamsim::card {
namespace {

using Type = fs::file_type;

struct Undo {
  Version present;
  Version wanted;
  std::string objection;  ///< Why it goes no further back than `wanted`, if it was meant to.
};

Version version_at(const Path& folder, const std::string& path) {
  if (!stays_inside(folder, path)) return {};
  return {fs::symlink_status(folder / path).type(), folder / path};
}

bool is_same(const Version& a, const Version& b) {
  if (a.type != b.type) return false;
  return a.type != Type::regular || a.file == b.file ||
         File(a.file, O_RDONLY).hash() == File(b.file, O_RDONLY).hash();
}

/// Follows each path back through the steps, for as long as it is what each of them left.
std::map<std::string, Undo> plan(const Path& folder, const History& history,
                                 const std::vector<unsigned>& steps) {
  std::map<std::string, Undo> undos;
  for (const unsigned step : steps) {
    const StepRecord record(history.folder_of(step));
    for (const auto& [path, before] : record.before()) {
      const Version present = version_at(folder, path);
      Undo& undo = undos.try_emplace(path, Undo{present, present}).first->second;
      if (!undo.objection.empty()) continue;
      const bool can_go = undo.wanted.type == Type::not_found || undo.wanted.type == Type::directory ||
                          (undo.wanted.type == Type::regular && record.left(path, undo.wanted.file));
      if (can_go || is_same(undo.wanted, before)) {
        undo.wanted = before;
        continue;
      }
      undo.objection = fmt::format("{}: kept as it was edited after save {}", (folder / path).string(), step);
      if (before.type == Type::regular)
        undo.objection += "; the version before that save is " + before.file.string();
    }
  }
  return undos;
}

/// False if something failed.
bool carry_out(const std::map<std::string, Undo>& undos, FolderStep& step, History& history,
               const std::function<void(const std::string& path, const std::string& cause)>& report) {
  bool complete = true;
  const auto attempt = [&](const std::string& path, const std::function<void()>& change) {
    try {
      change();
    } catch (const fs::filesystem_error& error) {
      report(path, error.code().message());
      complete = false;
    }
  };
  for (auto item = undos.rbegin(); item != undos.rend(); ++item) {  // What a folder holds goes first.
    const Undo& undo = item->second;
    if (undo.present.type == Type::not_found || undo.present.type == undo.wanted.type) continue;
    attempt(item->first, [&] { step.remove(item->first); });
  }
  for (const auto& item : undos) {
    attempt(item.first, [&, &path = item.first, &undo = item.second] {
      if (is_same(undo.present, undo.wanted)) return;
      if (undo.wanted.type == Type::directory) step.make_folder(path);
      if (undo.wanted.type != Type::regular) return;
      step.install(path,
                   *history.draft([&](File& file) { file.copy_from(File(undo.wanted.file, O_RDONLY)); }));
    });
  }
  return complete;
}

}  // namespace

void restore_folder(const Path& folder, std::optional<unsigned> first, const Tell& tell) {
  History history(folder, folder / history_suffix);
  const History::Lock lock(history);
  const std::vector<unsigned> steps = history.steps_back_to(first);
  const std::map<std::string, Undo> undos = plan(folder, history, steps);

  // Until it is complete it counts as undoing only itself, so that the same command tries again.
  history.mark_as_restore(history.step());
  FolderStep step(folder, history);
  bool complete = carry_out(undos, step, history, [&](const std::string& path, const std::string& cause) {
    tell((folder / path).string() + ": not restored: " + cause);
  });
  const std::optional<std::string> summary = step.finish();
  tell(summary.value_or(folder.string() + ": nothing changed"));
  if (complete) {
    history.mark_as_restore(steps.back());
  } else if (!summary) {
    history.discard(history.step());
  }

  for (const auto& [path, undo] : undos) {
    if (undo.objection.empty()) continue;
    tell(undo.objection);
    complete = false;
  }
  if (!complete) throw UserError(folder.string() + ": not all of it was restored");
}

}  // namespace beamsim::card
