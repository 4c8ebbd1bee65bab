#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sim/machine/input/input_event.hpp"

namespace beamsim {

/// What scripts, options and menus call the values of something. A value's first name is its proper one.
class NameTable {
 public:
  struct Entry {
    std::string_view name;
    u8 value;
  };

  constexpr explicit NameTable(std::span<const Entry> entries) : entries_(entries) {}

  std::span<const Entry> entries() const { return entries_; }
  /// Ignores case.
  std::optional<u8> find(std::string_view name) const;
  /// Empty if the value has no name.
  std::string_view name(u8 value) const;
  template <class Enum>
  std::string_view name(Enum value) const {
    return name(static_cast<u8>(value));
  }
  /// "a, b or c", for messages.
  std::string choices() const;

 private:
  std::span<const Entry> entries_;
};

extern const NameTable target_names;
extern const NameTable action_names;
extern const NameTable usb_kind_names;
extern const NameTable pad_button_names;
extern const NameTable mouse_button_names;
extern const NameTable key_names;

}  // namespace beamsim
