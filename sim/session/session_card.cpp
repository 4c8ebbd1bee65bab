#include "sim/session/session_card.hpp"

#include "sim/host/terminal.hpp"
#include "sim/media/demos/picture_game.hpp"
#include "sim/session/session.hpp"

namespace beamsim {

void SessionCard::insert(Console& console, const SessionOptions& options, const std::string& picture) {
  const auto notify = [this, quiet = options.console == nullptr](const std::string& message) {
    if (!quiet) tell_user(message);
    message_ = message;
  };
  if (!picture.empty()) {
    host_ = picture_card(picture, notify);
    if (!options.card.empty()) notify("the picture is on a card of its own, so --sd is not used");
  } else if (!options.card.empty()) {
    host_ = card::HostCard::open(options.card, notify, options.left_off_card);
  } else {
    return;
  }
  console.insert_card(reads_.emplace(*host_));
  contents_ = console.card_contents();
}

void SessionCard::share_with(Console& console) const {
  if (host_) console.insert_card(*host_);
}

void SessionCard::set_replaying(bool replaying) {
  present_.reset();
  if (!replaying) return;
  present_.emplace(Present{digest()});
  if (is_unsaved()) present_->unsaved.emplace(*contents_);
}

u64 SessionCard::digest() const {
  if (present_) return present_->digest;
  return contents_ != nullptr ? contents_->digest() : 0;
}

card::SaveResult SessionCard::save() {
  if (contents_ == nullptr || !is_unsaved()) return card::SaveResult::saved;
  return save(present_ ? *present_->unsaved : *contents_);
}

card::SaveResult SessionCard::save_from(const Console& console) { return save(*console.card_contents()); }

card::SaveResult SessionCard::save(const sd::Overlay& contents) {
  const card::SaveResult result = host_->save(contents);
  saved_digest_ = result == card::SaveResult::failed ? std::nullopt : std::optional(digest());
  return result;
}

}  // namespace beamsim
