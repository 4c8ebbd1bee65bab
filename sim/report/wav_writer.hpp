#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "sim/host/output_file.hpp"

struct sf_private_tag;

namespace beamsim {

/// Writes the samples of a `Speaker` to a WAV file.
class WavWriter {
 public:
  /// A WAV file holds 4 GiB, so the caller must stop adding after this long.
  static constexpr unsigned max_hours = 6;

  explicit WavWriter(const std::string& path);

  /// A failure is kept for `finish` to throw.
  void add(std::span<const std::int16_t> samples);
  void finish();

 private:
  OutputFile file_;
  std::unique_ptr<sf_private_tag, int (*)(sf_private_tag*)> sound_;  // Null after a failure.
};

}  // namespace beamsim
