#pragma once

#include "sim/media/card/host_card.hpp"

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

  /// Returns their canonical paths.
  std::set<Path> list() const;
  /// Whether writing `path` would replace one of the user's files on the card, by any of its names.
  bool is_users_file(const std::string& path) const;

  // These two do nothing for a path outside the card.
  /// Call it before `path` is written.
  void claim(const std::string& path) const;
  /// Call it once the file is complete.
  void seal(const std::string& path) const;

 private:
  /// Returns `path` relative to the card, or an empty one if it lies outside.
  Path inner_path(const std::string& path) const;
  void write_record(const std::string& path, i64 size) const;

  Path root_;
  Path records_;
};

}  // namespace beamsim::card
