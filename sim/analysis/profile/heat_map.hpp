#pragma once

#include <algorithm>

#include "sim/analysis/lines/line_timing.hpp"

namespace beamsim {

/// The load of every line in every frame. In a long run each column stands for several frames, and holds
/// their worst.
class HeatMap {
 public:
  static constexpr size_t max_columns = 1024;

  void add(const LineWork& work) {
    if (columns_.empty()) first_frame_ = work.frame;
    while ((work.frame - first_frame_) / frames_a_column_ >= max_columns) halve();
    const size_t column = (work.frame - first_frame_) / frames_a_column_;
    columns_.resize(std::max(columns_.size(), column + 1));
    raise(columns_[column], work.name.line,
          static_cast<float>(work.cycles) / static_cast<float>(work.budget));
  }

  /// Work over budget, by column and then by line; 0 where a line had no interrupt.
  const std::vector<std::vector<float>>& columns() const { return columns_; }
  u64 first_frame() const { return first_frame_; }
  u64 frames_a_column() const { return frames_a_column_; }

 private:
  static void raise(std::vector<float>& column, size_t line, float load) {
    column.resize(std::max(column.size(), line + 1));
    column[line] = std::max(column[line], load);
  }

  void halve() {
    std::vector<std::vector<float>> halved((columns_.size() + 1) / 2);
    for (size_t column = 0; column < columns_.size(); ++column) {
      for (size_t line = 0; line < columns_[column].size(); ++line)
        raise(halved[column / 2], line, columns_[column][line]);
    }
    columns_ = std::move(halved);
    frames_a_column_ *= 2;
  }

  std::vector<std::vector<float>> columns_;
  u64 first_frame_ = 0;
  u64 frames_a_column_ = 1;
};

}  // namespace beamsim
