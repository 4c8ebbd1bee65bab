#include <fmt/core.h>

#include <sstream>

#include "base/user_error.hpp"
#include "sim/media/card/card_kinds.hpp"
#include "sim/media/card/folder/folder_step.hpp"

namespace beamsim::card {
namespace {

using Type = fs::file_type;

/// What is or was at a path: a file whose contents are in `file`, a folder, or nothing.
struct Version {
  Type type = Type::not_found;
  Path file;
};

/// What a `FolderStep` has recorded.
struct StepRecord {
  explicit StepRecord(const Path& step_folder) : folder(step_folder) {
    std::string path;
    std::istringstream created(contents_of(folder / "created"));
    while (std::getline(created, path)) before.emplace(path, Version{});

    std::istringstream lines(contents_of(folder / "hashes"));
    for (u64 hash = 0; lines >> hash && std::getline(lines.ignore(), path);) hashes[path] = hash;

    if (!is_real_folder(folder / "old")) return;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder / "old"))
      before.emplace(entry.path().lexically_relative(folder / "old"),
                     Version{entry.symlink_status().type(), entry});
  }

  /// True if `file` is what the step wrote at `path`.
  bool wrote(const std::string& path, const Path& file) const {
    if (stamp_of(folder / "hashes")) return hashes.contains(path) && hashes.at(path) == HostFile(file).hash();
    // 0.2.0 wrote the file under `new` and then moved it out, which dated that folder just after the file.
    constexpr std::chrono::minutes longest_save{10};
    const Path staging = (folder / "new" / path).parent_path();
    if (!fs::is_directory(staging)) return false;
    const auto age_when_moved = fs::last_write_time(staging) - fs::last_write_time(file);
    return age_when_moved.count() >= 0 && age_when_moved <= longest_save;
  }

  Path folder;
  std::map<std::string, Version> before;  ///< Of each path that the step touched.
  std::map<std::string, u64> hashes;
};

struct Undo {
  Version present;
  Version wanted;
  std::string problem;  ///< Why it goes no further back than `wanted`, if it was meant to.
};

Version version_at(const Path& folder, const std::string& path) {
  if (!stays_inside(folder, path)) return {};
  return {fs::symlink_status(folder / path).type(), folder / path};
}

bool is_same(const Version& a, const Version& b) {
  if (a.type != b.type) return false;
  return a.type != Type::regular || a.file == b.file || HostFile(a.file).hash() == HostFile(b.file).hash();
}

/// Follows each path back through the steps, for as long as it is what each of them left.
std::map<std::string, Undo> plan(const Path& folder, const History& history,
                                 const std::vector<unsigned>& steps) {
  std::map<std::string, Undo> undos;
  for (const unsigned step : steps) {
    const StepRecord record(history.folder_of(step));
    for (const auto& [path, before] : record.before) {
      const Version present = version_at(folder, path);
      Undo& undo = undos.try_emplace(path, Undo{present, present}).first->second;
      if (!undo.problem.empty()) continue;
      const bool loses_nothing = undo.wanted.type == Type::not_found || undo.wanted.type == Type::directory ||
                                 (undo.wanted.type == Type::regular && record.wrote(path, undo.wanted.file));
      if (loses_nothing || is_same(undo.wanted, before)) {
        undo.wanted = before;
        continue;
      }
      undo.problem = fmt::format("{}: kept as it was edited after save {}", (folder / path).string(), step);
      if (before.type == Type::regular)
        undo.problem += "; the version before that save is " + before.file.string();
    }
  }
  return undos;
}

/// Returns false if something failed.
bool apply_undos(const std::map<std::string, Undo>& undos, const Path& folder, FolderStep& step,
                 const History& history, const Notify& notify) {
  bool complete = true;
  const auto attempt = [&](const std::string& path, const std::function<void()>& change) {
    try {
      change();
    } catch (const fs::filesystem_error& error) {
      notify((folder / path).string() + ": not restored: " + error.code().message());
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
      if (undo.wanted.type == Type::regular) step.install(path, *history.draft_copy(undo.wanted.file));
    });
  }
  return complete;
}

}  // namespace

void restore_folder(const Path& folder, std::optional<unsigned> first, const Notify& notify) {
  History history(folder, folder / history_suffix);
  const History::Lock lock(history);
  const std::vector<unsigned> steps = history.steps_back_to(first);
  const std::map<std::string, Undo> undos = plan(folder, history, steps);

  // Until it is complete it counts as undoing only itself, so that the same command tries again.
  history.mark_as_restore(history.step());
  FolderStep step(folder, history);
  bool complete = apply_undos(undos, folder, step, history, notify);
  const std::optional<std::string> summary = step.finish();
  notify(summary.value_or(folder.string() + ": nothing changed"));
  if (complete) {
    history.mark_as_restore(steps.back());
  } else if (!summary) {
    history.discard(history.step());
  }

  for (const auto& [path, undo] : undos) {
    if (undo.problem.empty()) continue;
    notify(undo.problem);
    complete = false;
  }
  if (!complete) throw UserError(folder.string() + ": not all of it was restored");
}

}  // namespace beamsim::card
