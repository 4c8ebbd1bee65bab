#pragma once

#include <bit>

#include "base/types.hpp"

namespace beamsim {

/// The numbers of the bits that are set in a mask, lowest first: `for (unsigned n : SetBits{mask})`.
struct SetBits {
  u32 rest;

  SetBits begin() const { return *this; }
  static SetBits end() { return {0}; }
  unsigned operator*() const { return std::countr_zero(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const SetBits&) const = default;
};

}  // namespace beamsim
