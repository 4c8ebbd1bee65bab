// What firmware finds on a card, and which cards are refused.

#include <sys/stat.h>

#include "base/user_error.hpp"
#include "sim/media/card/folder/fat.hpp"
#include "tests/sim/media/card/card_rig.hpp"

namespace beamsim::card {
namespace {

TEST_F(CardTest, OtherToolsReadAFolderBack) {
  for (const char* name :
       {"Mixed.Txt", ".hidden", "a.b.c", "x+y=z", "café 日本語.dat", "ANAMET~1.TXT", " lead",
        "A name that.txt", "A name this.txt", "thirteen.char", "deep/er/still/file"}) {
    put(folder / name, name);
  }
  put(folder / std::string(255, 'n'), noise(32768, 2));
  for (int i = 0; i < 400; ++i) put(folder / "many" / ("a long name, number " + std::to_string(i)), "");
  fs::create_directory(folder / "nothing here");
  insert(folder);
  EXPECT_EQ(tree_on_card(), tree_of(folder));
  EXPECT_EQ(messages, "");
  EXPECT_EQ(fat::load<u32>(sector_at(0), 454), partition_start);
}

TEST_F(CardTest, TheSameFilesGiveTheSameCardWhateverTheirOrderAndDates) {
  const Tree tree = tree_of(folder);
  for (auto item = tree.rbegin(); item != tree.rend(); ++item) {
    if (item->first.ends_with('/')) continue;
    put(scratch / "copy" / item->first, item->second);
    edit(scratch / "copy" / item->first, "");
  }
  insert(folder);
  dump();
  fs::rename(scratch / "v", scratch / "w");
  insert(scratch / "copy");
  dump();
  shell("cmp -n 4194304 v w");
}

TEST_F(CardTest, WhatFatCannotHoldGetsAMessage) {
  const Tree before = tree_of(folder);
  for (const char* name : {"what?", "dot.", "save.dat", "\xFF", "bell\a", "huge"}) put(folder / name, "");
  fs::resize_file(folder / "huge", u64{4} << 30);
  fs::create_directory_symlink(scratch, folder / "link");
  mkfifo((folder / "pipe").c_str(), 0600);
  insert(folder);
  EXPECT_EQ(tree_on_card(), before);
  for (const char* name : {"what?", "dot.", "save.dat", "\xFF", "bell?", "huge", "link", "pipe"}) {
    EXPECT_THAT(messages, HasSubstr(name + std::string(": left off the card")));
  }
}

TEST_F(CardTest, LargeCardsAreReadWhereTheyLie) {
  const u64 size = u64{2} << 30;
  for (const Path& path : {scratch / "big/a", scratch / "big/b", image}) {
    put(path, "");
    HostFile(path, O_WRONLY).write((path == image ? u64{32} << 30 : size) - 512, filled(7));
  }
  insert(image);
  EXPECT_EQ(sector_at((1 << 26) - 1), filled(7));
  insert(scratch / "big");
  const u32 data_start = partition_start + 32 + 2 * fat::load<u32>(sector_at(partition_start), 36);
  EXPECT_EQ(sector_at(data_start + 64 + (1 << 23) - 1), filled(7));
  dump();
  shell("fsck.fat -n v");
}

TEST_F(CardTest, BadCardsAreRefused) {
  put(image, "not whole sectors");
  EXPECT_THROW(insert(image), UserError);
  EXPECT_THROW(insert(scratch / "missing"), UserError);
  EXPECT_THROW(restore(folder, {}, notify), UserError);
  for (int i = 0; i < 17; ++i) {
    put(folder / std::to_string(i), "");
    fs::resize_file(folder / std::to_string(i), 0xFFFFFFFF);
  }
  EXPECT_THROW(insert(folder), UserError);
}

TEST_F(CardTest, AnImageThatFirmwareCannotMountGetsItsCause) {
  const auto messages_for = [&](std::string_view sector_0, std::string_view sector_1) {
    put(image, std::string(1 << 20, 0));
    HostFile file(image, O_WRONLY);
    const auto write = [&](u64 offset, std::string_view text) {
      file.write(offset, {reinterpret_cast<const u8*>(text.data()), text.size()});
    };
    write(0, sector_0);
    write(510, "\x55\xAA");
    write(512, sector_1);
    messages.clear();
    insert(image);
    return messages;
  };
  EXPECT_THAT(messages_for("\xEB\x76\x90"
                           "EXFAT   ",
                           ""),
              HasSubstr("exFAT"));
  EXPECT_THAT(messages_for(std::string(450, 0) + "\xEE", "EFI PART"), HasSubstr("GPT"));
  EXPECT_THAT(messages_for(std::string(450, 0) + std::string("\7\0\0\0\1", 5), "...NTFS    "),
              HasSubstr("NTFS"));
  shell("gzip -n card.img && mv card.img.gz card.img && truncate -s 3000 card.img");
  EXPECT_THAT([&] { insert(image); }, testing::ThrowsMessage<UserError>(HasSubstr("gzip")));
}

}  // namespace
}  // namespace beamsim::card
