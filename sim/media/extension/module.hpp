// What a compiled module offers. The user's compiler is given this text too, so it holds plain types only.
#ifndef BEAMSIM_EXTENSION_MODULE  // Not #pragma once, as it becomes part of a source file.
#define BEAMSIM_EXTENSION_MODULE

#include <cstddef>
#include <cstdint>

namespace beamsim::extension {

/// One instance of a user's Verilog module.
class Module {
 public:
  struct Inputs {
    std::uint32_t pins = 0;  ///< For an inout pin, 0 means that the chip pulls it low.
    std::uint32_t buttons = 0;
    bool clock = false;
    bool reset = false;
  };
  /// What they point to lasts until the next call.
  struct Outputs {
    std::uint32_t high = 0;
    std::uint32_t driven = 0;
    const char* text = "";          ///< From $display and the like.
    const char* failure = nullptr;  ///< Why it cannot go on, in which case the pins mean nothing.
  };
  struct Bytes {
    const char* data;
    std::size_t size;
  };

  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module() = default;

  /// Lets the module settle. `seconds` is for $time.
  virtual Outputs evaluate(const Inputs& inputs, double seconds) noexcept = 0;
  virtual Bytes save() noexcept = 0;
  /// False unless `save` gave them.
  virtual bool load(Bytes bytes) noexcept = 0;
};

/// The library's function `beamsim_make_module`. It gives null if there is not the memory.
using MakeModule = Module* (*)();

}  // namespace beamsim::extension

#endif
