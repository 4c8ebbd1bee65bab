#include "sim/media/card/folder/fat_names.hpp"

#include <algorithm>
#include <filesystem>

namespace beamsim::card {
namespace {

constexpr size_t base_length = 8;
constexpr size_t extension_length = 3;
constexpr size_t max_units = 255;

bool is_forbidden(unsigned char c) {
  return c < ' ' || c == 0x7F ||
         std::string_view(R"("*/:<>?\|)").find(static_cast<char>(c)) != std::string::npos;
}

bool ends_badly(std::string_view name) { return name.empty() || name.back() == '.' || name.back() == ' '; }

/// Part of a short name: no dots or spaces, and `_` for what only a long name can hold.
std::string shortened(std::string_view text, size_t length) {
  std::string part;
  for (const char c : text) {
    if (c == '.' || c == ' ') continue;
    const bool allowed = (c & 0x80) == 0 && std::string_view("+,;=[]").find(c) == std::string::npos;
    part += allowed ? c : '_';
  }
  return part.substr(0, length);
}

fat::ShortName padded(std::string_view base, std::string_view extension) {
  fat::ShortName name;
  name.fill(' ');
  base.copy(name.data(), base_length);
  extension.copy(name.data() + base_length, extension_length);
  return name;
}

}  // namespace

std::optional<std::u16string> to_utf16(std::string_view text) {
  try {
    return std::filesystem::path(text).u16string();
  } catch (const std::filesystem::filesystem_error&) {
    return std::nullopt;
  }
}

std::string to_utf8(std::u16string_view units) {
  try {
    return std::filesystem::path(units);
  } catch (const std::filesystem::filesystem_error&) {
    return "";
  }
}

std::string upper_case(std::string text) {
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

std::optional<std::string_view> name_problem(std::string_view name) {
  const auto units = to_utf16(name);
  if (!units) return "its name is not UTF-8";
  if (units->size() > max_units) return "FAT names have at most 255 characters";
  if (std::ranges::any_of(name, is_forbidden))
    return R"(FAT names have no control characters or " * : < > ? \ |)";
  if (ends_badly(name)) return "FAT names do not end in a dot or a space";
  return std::nullopt;
}

std::string safe_name(std::string name) {
  std::ranges::replace_if(name, is_forbidden, '_');
  return ends_badly(name) ? name + '_' : name;
}

std::string to_text(const fat::ShortName& name, u8 letter_case) {
  const auto part = [&](size_t start, size_t length, u8 lower) {
    std::string text(name.data() + start, length);
    text.erase(text.find_last_not_of(' ') + 1);
    for (char& c : text) {
      if ((letter_case & lower) != 0 && c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
      if ((c & 0x80) != 0) c = '_';  // Its code page is unknown.
    }
    return text;
  };
  const std::string extension = part(base_length, extension_length, fat::Entry::lower_extension);
  return part(0, base_length, fat::Entry::lower_base) + (extension.empty() ? "" : "." + extension);
}

fat::ShortName ShortNames::assign(const std::string& name) {
  const std::string upper = upper_case(name);
  const size_t dot = upper.rfind('.');
  const bool has_extension = dot != std::string::npos && upper.find_first_not_of(". ") < dot;
  const std::string base = shortened(upper.substr(0, has_extension ? dot : upper.size()), base_length);
  const std::string extension = has_extension ? shortened(upper.substr(dot + 1), extension_length) : "";
  if (to_text(padded(base, extension)) == upper) return padded(base, extension);

  unsigned& number = last_number_[base.substr(0, base_length - 2) + '.' + extension];
  while (true) {
    const std::string tail = '~' + std::to_string(++number);
    const fat::ShortName alias = padded(base.substr(0, base_length - tail.size()) + tail, extension);
    if (taken_.insert(to_text(alias)).second) return alias;
  }
}

}  // namespace beamsim::card
