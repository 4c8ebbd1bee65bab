#include "sim/media/card/host_card.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/user_error.hpp"
#include "sim/media/card/folder/fat_names.hpp"
#include "sim/media/card/folder/folder_card.hpp"
#include "sim/media/card/folder/folder_restore.hpp"
#include "sim/media/card/image/image_card.hpp"
#include "sim/media/card/image/image_restore.hpp"

namespace beamsim::card {
namespace {

/// Names come from firmware and from other people's folders, and must not steer a terminal.
std::string printable(const std::string& text) {
  const auto units = to_utf16(text);
  const bool plain_utf8 =
      units && std::ranges::none_of(*units, [](char16_t unit) { return unit >= 0x80 && unit < 0xA0; });
  std::string shown;
  for (const unsigned char byte : text) {
    const bool keep = byte >= 0x80 ? plain_utf8 : byte >= ' ' && byte != 0x7F;
    shown += keep ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
  }
  return shown;
}

Tell with_printable_text(Tell tell) {
  return [tell = std::move(tell)](const std::string& message) { tell(printable(message)); };
}

/// Calls `action` with the card's real location and whether it is a folder.
template <class Action>
auto with_card(const std::string& path, Action action) {
  try {
    const Path real = fs::canonical(path);
    if (!fs::is_directory(real) && !fs::is_regular_file(real)) {
      throw UserError(path + ": an SD card is a folder or an image file, and this is neither");
    }
    return action(real, fs::is_directory(real));
  } catch (const fs::filesystem_error& error) {
    throw UserError(printable(describe(error)));
  } catch (const UserError& error) {
    throw UserError(printable(error.what()));
  }
}

}  // namespace

std::unique_ptr<HostCard> HostCard::open(const std::string& path, Tell tell, const std::set<Path>& left_off) {
  return with_card(path, [&](const Path& real, bool is_folder) {
    const Tell filtered = with_printable_text(std::move(tell));
    return is_folder ? open_folder(real, filtered, left_off) : open_image(real, filtered);
  });
}

void restore(const std::string& path, std::optional<unsigned> step, Tell tell) {
  with_card(path, [&](const Path& real, bool is_folder) {
    (is_folder ? restore_folder : restore_image)(real, step, with_printable_text(std::move(tell)));
  });
}

}  // namespace beamsim::card
