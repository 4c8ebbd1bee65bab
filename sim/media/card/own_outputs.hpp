#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace beamsim::card {

/// The files that beamsim itself has written into a card's folder, such as screenshots under `--sd .`. They
/// are no part of the card, and a later run may replace them.
///
/// Each has a small record beside the card's history, with its path and its size. A file of another size
/// under that name is the user's again.
class OwnOutputs {
 public:
  /// It stays empty if `card` is not a folder.
  explicit OwnOutputs(const std::string& card);

  /// Their canonical paths.
  std::set<std::filesystem::path> list() const;
  /// Whether writing `path` would replace one of the user's files on the card, by any of its names.
  bool is_users_file(const std::string& path) const;

  // These two do nothing for a path outside the card.
  /// Call it before `path` is written.
  void claim(const std::string& path) const;
  /// Call it once the file is complete.
  void seal(const std::string& path) const;

 private:
  /// From the card's root. Empty if `path` lies outside it.
  std::filesystem::path inner_path(const std::string& path) const;
  void write_record(const std::string& path, long long size) const;

  std::filesystem::path root_;
  std::filesystem::path records_;
};

}  // namespace beamsim::card
