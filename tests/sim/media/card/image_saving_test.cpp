// How saves reach an image of a card, and are undone.

#include "base/user_error.hpp"
#include "peripherals/core/archive.hpp"
#include "tests/sim/media/card/card_rig.hpp"

namespace beamsim::card {
namespace {

/// Images of little data are replaced by a copy, and the others are written in place.
class ImageTest : public CardTest, public testing::WithParamInterface<u64> {
 protected:
  ImageTest() {
    put(image, noise(1 << 20, 5));
    EXPECT_EQ(posix_fallocate(HostFile(image, O_WRONLY).descriptor(), 0, static_cast<off_t>(GetParam())), 0);
  }
  Sector on_disk(u32 index) const {
    Sector sector;
    HostFile(image).read(index * 512UL, sector);
    return sector;
  }
};
INSTANTIATE_TEST_SUITE_P(Sizes, ImageTest, testing::Values(1 << 20, 130 << 20));

TEST_P(ImageTest, SavesReachItAndCanBeUndone) {
  insert(image);
  const Sector original = sector_at(9);
  contents->write(9, filled(1));
  EXPECT_EQ(on_disk(9), original);
  EXPECT_TRUE(save());
  contents->write(9, filled(2));
  EXPECT_TRUE(save());
  EXPECT_EQ(on_disk(9), filled(2));
  Sector beneath;
  EXPECT_TRUE(card->read(9, beneath));
  EXPECT_EQ(beneath, original);

  const std::string state = save_state(*contents);
  insert(image);
  load_state(state, *contents);

  restore(image, {}, notify);
  EXPECT_EQ(on_disk(9), filled(1));
  restore(image, {}, notify);
  EXPECT_EQ(on_disk(9), original);
  EXPECT_THROW(restore(image, {}, notify), UserError);
  restore(image, 3, notify);
  EXPECT_EQ(on_disk(9), filled(2));
}

TEST_P(ImageTest, GoingBackToAStateTakesItsSavesBack) {
  constexpr u32 blank = 2047;
  HostFile(image, O_WRONLY).write(blank * 512UL, Sector{});
  insert(image);
  const Sector original = sector_at(9);
  contents->write(1024, filled(1));
  const std::string state = save_state(*contents);
  for (const u32 index : {9U, 1024U, blank}) contents->write(index, filled(2));
  EXPECT_TRUE(save());
  EXPECT_EQ(on_disk(blank), filled(2));

  load_state(state, *contents);
  EXPECT_EQ(sector_at(blank), Sector{});
  EXPECT_TRUE(save());
  EXPECT_EQ(on_disk(9), original);
  EXPECT_EQ(on_disk(1024), filled(1));
  EXPECT_EQ(on_disk(blank), Sector{});
}

TEST_P(ImageTest, OnceChangedItIsNotRestored) {
  insert(image);
  contents->write(9, filled(1));
  ASSERT_TRUE(save());
  edit(image, "edited");
  EXPECT_THROW(restore(image, {}, notify), UserError);
  EXPECT_EQ(on_disk(9), filled(1));
  EXPECT_EQ(on_disk(0)[0], 'e');
}

TEST_P(ImageTest, AFailedSaveIsTriedAgain) {
  insert(image);
  const Sector original = sector_at(9);
  contents->write(9, filled(1));
  {
    const FullDisk full;
    ASSERT_EQ(card->save(*contents), SaveResult::failed);
  }
  EXPECT_EQ(on_disk(9), original);
  EXPECT_TRUE(save());
  EXPECT_EQ(on_disk(9), filled(1));
  EXPECT_THAT(messages, HasSubstr("beamsim restore " + image.string() + " 1"));
}

TEST_P(ImageTest, OnceEditedItIsNeitherReadNorWritten) {
  insert(image);
  contents->write(0, filled(1));
  edit(image, "edited");
  Sector sector;
  EXPECT_FALSE(contents->read(1, sector));
  EXPECT_FALSE(save());
  EXPECT_EQ(on_disk(0)[0], 'e');
  EXPECT_THAT(messages, HasSubstr("left alone, since it was changed during the run"));
}

TEST_P(ImageTest, ASaveThatWasCutShortIsFinishedFromItsJournal) {
  const Sector original = on_disk(9);
  const Path step = image.string() + ".beamsim-undo/1";
  put(step / "old", encode_sectors({{9, original}, {10, on_disk(10)}}));
  put(step / "journal", encode_sectors({{9, filled(1)}, {10, filled(2)}}));
  HostFile(image, O_WRONLY).write(10 * 512UL, filled(2));
  insert(image);
  EXPECT_THAT(messages, HasSubstr("finished a save that was cut short"));
  EXPECT_EQ(on_disk(9), filled(1));
  restore(image, {}, notify);
  EXPECT_EQ(on_disk(9), original);
}

/// 0.2.0 recorded only the old sectors, so the dates in its history must vouch for the image.
TEST_P(ImageTest, OneSavedByVersion020IsRestoredOnlyIfItsDateFits) {
  const Sector original = on_disk(9);
  const Path step = image.string() + ".beamsim-undo/1";
  put(step / "old", encode_sectors({{9, original}}));
  HostFile(image, O_WRONLY).write(9 * 512UL, filled(1));
  const fs::file_time_type saved = fs::last_write_time(image);
  for (const Path& path : {step, step.parent_path()}) fs::last_write_time(path, saved);

  fs::last_write_time(image, saved + std::chrono::hours(1));
  EXPECT_THROW(restore(image, {}, notify), UserError);
  EXPECT_EQ(on_disk(9), filled(1));
  fs::last_write_time(image, saved);
  restore(image, {}, notify);
  EXPECT_EQ(on_disk(9), original);
}

TEST_P(ImageTest, ASecondRunsSaveIsSetAside) {
  insert(image);
  const std::unique_ptr<HostCard> other = HostCard::open(image, notify);
  sd::Overlay others(*other);
  others.write(9, filled(2));
  contents->write(9, filled(1));
  usleep(20'000);  // A large image's change is recognised by its date, which advances in ticks.
  ASSERT_TRUE(save());
  EXPECT_EQ(other->save(others), SaveResult::set_aside);
  EXPECT_EQ(on_disk(9), filled(1));
  const Path aside = image.string() + ".beamsim-undo/2";
  const std::string kept = text_of(fs::exists(aside / "new") ? aside / "new/card.img" : aside / "unsaved");
  EXPECT_NE(kept.find(std::string(512, 2)), std::string::npos);
}

TEST_P(ImageTest, AKillLeavesItWhole) {
  HostFile(image, O_WRONLY).write(0, std::vector<u8>(1 << 20));
  for (unsigned round = 0; round < 12; ++round) {
    insert(image);
    kill_while(
        [&](u8 generation) {
          for (u32 index = 0; index < 2048; ++index) contents->write(index, filled(generation));
          save();
        },
        round * 4000);
    insert(image);
    for (u32 index = 1; index < 2048; ++index) ASSERT_EQ(sector_at(index), sector_at(0));
  }
}

}  // namespace
}  // namespace beamsim::card
