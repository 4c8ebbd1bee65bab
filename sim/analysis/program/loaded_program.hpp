#pragma once

#include "sim/machine/machine.hpp"
#include "sim/media/image/image.hpp"

namespace beamsim {

/// A boot loader may run another program from RAM, or flash one over the image's. This tells whether what is
/// at an address now belongs to the image's program, so that its symbols apply there.
class LoadedProgram {
 public:
  LoadedProgram(const Machine& machine, const Image& image);

  bool operator()(u32 address);

 private:
  struct Word {
    u32 address;
    u32 value;
  };

  bool is_in_flash();

  const Machine& machine_;
  std::vector<Word> samples_;  // The first word of each function in flash.
  u32 reset_handler_;
  bool in_flash_ = false;
  std::optional<Cycle> compared_;
};

}  // namespace beamsim
