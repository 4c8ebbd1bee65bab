#include "sim/session/file_watch.hpp"

#include <algorithm>
#include <utility>

#include "sim/media/card/folder/folder_scan.hpp"
#include "sim/media/card/own_outputs.hpp"

namespace beamsim {

FileWatch::FileWatch(std::vector<std::string> paths, std::function<bool(const fs::path&)> is_as_saved)
    : paths_(std::move(paths)),
      is_as_saved_(std::move(is_as_saved)),
      accepted_(read_stamps()),
      seen_(accepted_) {}

FileWatch::Stamps FileWatch::read_stamps() const {
  Stamps stamps;
  const auto add = [&](const fs::path& file) {
    if (const std::optional<FileStamp> stamp = stamp_of(file)) stamps.emplace(file, *stamp);
  };
  for (const std::string& path : paths_) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    add(real);
    const std::set<fs::path> own_outputs = card::OwnOutputs(path).list();
    fs::recursive_directory_iterator entry(real, fs::directory_options::skip_permission_denied, error);
    for (size_t count = 0; !error && entry != end(entry) && count < card::max_items;
         entry.increment(error), ++count) {
      if (card::is_history(entry->path().filename())) {
        entry.disable_recursion_pending();
      } else if (!own_outputs.contains(entry->path())) {
        add(entry->path());
      }
    }
  }
  return stamps;
}

bool FileWatch::has_edit(const Stamps& stamps, const Stamps& others) const {
  return std::ranges::any_of(stamps, [&](const auto& file) {
    const auto other = others.find(file.first);
    return (other == others.end() || other->second != file.second) && !is_as_saved_(file.first);
  });
}

bool FileWatch::settled_change() {
  using HostClock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds min_period{300};
  constexpr int share_of_time = 100;
  const HostClock::time_point began = HostClock::now();
  if (began < next_poll_) return false;
  Stamps found = read_stamps();
  next_poll_ = began + min_period + share_of_time * (HostClock::now() - began);
  // The firmware may save all the time, so its saves do not keep an edit from settling.
  const bool is_settled = !has_edit(found, seen_) && !has_edit(seen_, found);
  seen_ = std::move(found);
  if (!is_settled) return false;
  const bool is_edited = has_edit(seen_, accepted_) || has_edit(accepted_, seen_);
  accepted_ = seen_;
  return is_edited;
}

}  // namespace beamsim
