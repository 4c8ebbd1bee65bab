#include "sim/session/file_watch.hpp"

#include <sys/stat.h>

#include <utility>

#include "sim/media/card/folder/folder_scan.hpp"
#include "sim/media/card/own_outputs.hpp"

namespace beamsim {
namespace {

u64 fingerprint_of_file(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return 0;
  const std::array<i64, 3> facts{status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
  return std::hash<std::string>()(path +
                                  std::string(reinterpret_cast<const char*>(facts.data()), sizeof facts));
}

}  // namespace

FileWatch::FileWatch(std::vector<std::string> paths)
    : paths_(std::move(paths)), accepted_(fingerprint()), seen_(accepted_) {}

u64 FileWatch::fingerprint() const {
  u64 sum = 0;
  for (const std::string& path : paths_) {
    sum += fingerprint_of_file(path);
    std::error_code error;
    const std::set<card::Path> own_outputs = card::OwnOutputs(path).list();
    std::filesystem::recursive_directory_iterator entry(
        std::filesystem::canonical(path, error), std::filesystem::directory_options::skip_permission_denied,
        error);
    for (size_t count = 0; !error && entry != end(entry) && count < card::max_items;
         entry.increment(error), ++count) {
      if (card::is_history(entry->path().filename())) {
        entry.disable_recursion_pending();
      } else if (!own_outputs.contains(entry->path())) {
        sum += fingerprint_of_file(entry->path());
      }
    }
  }
  return sum;
}

bool FileWatch::settled_change() {
  using HostClock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds min_period{300};
  constexpr int share_of_time = 100;
  const HostClock::time_point began = HostClock::now();
  if (began < next_poll_) return false;
  const u64 found = fingerprint();
  next_poll_ = began + min_period + share_of_time * (HostClock::now() - began);
  const bool is_settled = found == seen_;
  seen_ = found;
  if (!is_settled || found == accepted_) return false;
  accepted_ = found;
  return true;
}

}  // namespace beamsim
