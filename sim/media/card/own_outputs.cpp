#include "sim/media/card/own_outputs.hpp"

#include <sstream>

#include "sim/host/paths.hpp"
#include "sim/media/card/history.hpp"

namespace beamsim::card {
namespace {

/// The size in the record of a file that is still being written.
constexpr i64 any_size = -1;
constexpr i64 missing = -2;

i64 size_of(const Path& file) {
  std::error_code error;
  const auto size = static_cast<i64>(fs::file_size(file, error));
  return error ? missing : size;
}

}  // namespace

OwnOutputs::OwnOutputs(const std::string& card) {
  std::error_code error;
  if (!fs::is_directory(card, error)) return;
  root_ = fs::canonical(card, error);
  records_ = root_ / history_suffix / "outputs";
}

std::set<Path> OwnOutputs::list() const {
  std::set<Path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(records_, error)) {
    if (!is_readable(entry)) continue;
    std::istringstream record(contents_of(entry));
    i64 size = 0;
    Path inner;
    if (!(record >> size >> inner)) continue;
    const i64 present_size = size_of(root_ / inner);
    if (present_size != missing && (size == any_size || size == present_size)) files.insert(root_ / inner);
  }
  return files;
}

bool OwnOutputs::is_users_file(const std::string& path) const {
  std::error_code error;
  if (root_.empty() || !fs::is_regular_file(path, error)) return false;
  if (const Path inner = inner_path(path); !inner.empty()) return !list().contains(root_ / inner);
  if (fs::hard_link_count(path, error) == 1) return false;
  for (fs::recursive_directory_iterator entry(root_, fs::directory_options::skip_permission_denied, error);
       !error && entry != end(entry); entry.increment(error)) {
    if (is_same_file(path, entry->path())) return true;
  }
  return false;
}

void OwnOutputs::claim(const std::string& path) const { write_record(path, any_size); }
void OwnOutputs::seal(const std::string& path) const { write_record(path, size_of(path)); }

Path OwnOutputs::inner_path(const std::string& path) const {
  std::error_code error;
  const Path inner = follow_links(path, error).lexically_relative(root_);
  return root_.empty() || inner.empty() || *inner.begin() == ".." ? Path() : inner;
}

void OwnOutputs::write_record(const std::string& path, i64 size) const {
  const Path inner = inner_path(path);
  if (inner.empty()) return;
  const Path record = records_ / path_digest(inner.native());
  std::ostringstream text;
  text << size << ' ' << inner << '\n';
  try {
    if (!stays_inside(root_, record.lexically_relative(root_))) return;
    fs::create_directories(records_);
    AtomicFile draft(records_);
    draft.file().append(text.str());
    draft.commit(record);
  } catch (const fs::filesystem_error&) {
    return;  // Without its record an output counts as the user's file, which loses nothing.
  }
}

}  // namespace beamsim::card
