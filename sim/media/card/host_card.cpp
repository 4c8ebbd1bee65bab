#include "base/user_error.hpp"
#include "sim/media/card/card_kinds.hpp"

namespace beamsim::card {
namespace {

/// Calls `action` with the card's canonical path, and turns the host's errors into a `UserError`.
template <class Action>
auto with_card(const std::string& path, Action action) {
  try {
    const Path real = fs::canonical(path);
    if (!fs::is_directory(real) && !fs::is_regular_file(real)) {
      throw UserError(path + ": an SD card is a folder or an image file, and this is neither");
    }
    return action(real);
  } catch (const fs::filesystem_error& error) {
    throw UserError(error.path1().string() + ": " + error.code().message());
  }
}

}  // namespace

std::unique_ptr<HostCard> HostCard::open(const std::string& path, const Notify& notify,
                                         const std::set<Path>& excluded) {
  return with_card(path, [&](const Path& real) {
    return fs::is_directory(real) ? open_folder(real, notify, excluded) : open_image(real, notify);
  });
}

void restore(const std::string& path, std::optional<unsigned> step, const Notify& notify) {
  with_card(path, [&](const Path& real) {
    const auto restore_card = fs::is_directory(real) ? restore_folder : restore_image;
    restore_card(real, step, OnceOnly(notify));
  });
}

}  // namespace beamsim::card
