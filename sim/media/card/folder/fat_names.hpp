#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "sim/media/card/folder/fat.hpp"

/// HostFile names, between the host's UTF-8 and FAT's two forms.
namespace beamsim::card {

/// Returns nothing if it is not UTF-8.
std::optional<std::u16string> to_utf16(std::string_view text);
/// Returns an empty string if it is not UTF-16.
std::string to_utf8(std::u16string_view units);
/// FAT takes two names for the same if they have the same upper case.
std::string upper_case(std::string text);

/// Why FAT cannot hold a host's name, if it cannot.
std::optional<std::string_view> name_problem(std::string_view name);
/// A name from the card with `_` for whatever FAT forbids, which includes all that could leave a folder.
std::string safe_name(std::string name);

/// "NAME.EXT".
std::string to_text(const fat::ShortName& name, u8 letter_case = 0);

/// Gives each file of one folder its own short name.
class ShortNames {
 public:
  /// Call for every name first, so that no alias takes a name that a file has in its own right.
  void reserve(const std::string& name) { taken_.insert(upper_case(name)); }
  fat::ShortName assign(const std::string& name);

 private:
  std::set<std::string> taken_;
  std::map<std::string, unsigned> last_number_;
};

}  // namespace beamsim::card
