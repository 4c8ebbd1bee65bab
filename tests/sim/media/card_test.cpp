// Cards on the host. fsck.fat judges the volumes, and mtools plays the firmware: it edits a dump of the card,
// and the sectors that it changed are written to the overlay.

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <random>

#include "base/user_error.hpp"
#include "peripherals/core/archive.hpp"
#include "sim/media/card/folder/fat.hpp"
#include "sim/media/card/history.hpp"
#include "sim/media/card/host_card.hpp"

namespace beamsim::card {
namespace {

using sd::Sector;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Tree = std::map<std::string, std::string>;  // A folder's path ends in a slash.

constexpr u32 partition_start = 2048;
constexpr u32 dumped_sectors = 8192;  // All that these tests use of a card.

std::string noise(size_t size, unsigned seed) {
  std::mt19937 random(seed);
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

Sector filled(u8 byte) {
  Sector sector;
  sector.fill(byte);
  return sector;
}

void put(const Path& path, const std::string& bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

/// Rewrites a file in place, at a time that the file system can tell from the last.
void edit(const Path& path, const std::string& bytes) {
  const auto later = fs::last_write_time(path) + std::chrono::seconds(1);
  std::ofstream(path, std::ios::binary | std::ios::in) << bytes;
  fs::last_write_time(path, later);
}

std::string text_of(const Path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

Tree tree_of(const Path& root) {
  Tree tree;
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    const std::string path = entry.path().lexically_relative(root);
    if (path.starts_with(".beamsim-undo") && !path.starts_with(".beamsim-undo_")) continue;
    if (entry.is_symlink()) continue;
    tree[entry.is_directory() ? path + "/" : path] = entry.is_regular_file() ? text_of(entry) : "";
  }
  return tree;
}

class CardTest : public testing::Test {
 protected:
  CardTest() {
    std::string pattern = testing::TempDir() + "beamsim-card-XXXXXX";
    scratch = fs::canonical(mkdtemp(pattern.data()));
    folder = scratch / "card";
    image = scratch / "card.img";
    put(folder / "SAVE.DAT", "first save");
    put(folder / "levels/level0.bmp", noise(66682, 1));
    put(folder / "levels/A name that is rather long.txt", "long");
    put(folder / "empty", "");
  }
  ~CardTest() override { fs::remove_all(scratch); }

  void insert(const Path& path) {
    contents.reset();
    card = HostCard::open(path, notify);
    contents = std::make_unique<sd::Overlay>(*card);
  }
  bool save() { return card->save(*contents) == SaveResult::saved; }
  Sector sector_at(u32 index) {
    Sector sector{};
    EXPECT_TRUE(contents->read(index, sector));
    return sector;
  }

  void shell(const std::string& command) {
    const std::string line = "cd " + scratch.string() + " && export LC_ALL=C.UTF-8 MTOOLS_SKIP_CHECK=1 " +
                             "PATH=$PATH:/usr/sbin && (" + command + ") >log 2>&1";
    EXPECT_EQ(std::system(line.c_str()), 0) << command << "\n" << text_of(scratch / "log");
  }
  /// Writes the folder's partition to the file `v`.
  void dump() {
    HostFile file(scratch / "v", O_WRONLY | O_CREAT | O_TRUNC);
    file.resize(u64{card->sector_count() - partition_start} * 512);
    for (u32 i = 0; i < dumped_sectors; ++i) {
      if (const Sector sector = sector_at(partition_start + i); sector != Sector{})
        file.write(i * 512UL, sector);
    }
  }
  void as_firmware(const std::string& command) {
    dump();
    shell(command);
    const HostFile file(scratch / "v");
    for (u32 i = 0; i < dumped_sectors; ++i) {
      Sector sector;
      file.read(i * 512UL, sector);
      if (sector != sector_at(partition_start + i)) contents->write(partition_start + i, sector);
    }
  }
  Tree tree_on_card() {
    dump();
    shell("fsck.fat -n v && rm -rf out && mkdir out && mcopy -s -i v '::*' out");
    return tree_of(scratch / "out");
  }

  /// The sector and offset of the first `bytes` on the card.
  std::pair<u32, size_t> find(std::string_view bytes) {
    for (u32 index = partition_start; index < partition_start + dumped_sectors; ++index) {
      const Sector sector = sector_at(index);
      const size_t at = std::string_view(reinterpret_cast<const char*>(sector.data()), 512).find(bytes);
      if (at != std::string::npos) return {index, at};
    }
    ADD_FAILURE() << "not on the card: " << bytes;
    return {};
  }
  void patch(std::pair<u32, size_t> place, size_t offset, std::string_view bytes) {
    Sector sector = sector_at(place.first);
    std::ranges::copy(bytes, sector.begin() + place.second + offset);
    contents->write(place.first, sector);
  }

  Path scratch, folder, image;
  std::string messages;
  Notify notify = [this](const std::string& message) { messages += message + "\n"; };
  std::unique_ptr<HostCard> card;
  std::unique_ptr<sd::Overlay> contents;
};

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

TEST_F(CardTest, SavesReachTheFolderAndEachCanBeUndone) {
  const Tree original = tree_of(folder);
  put(scratch / "new", noise(100000, 3));
  insert(folder);
  as_firmware("mcopy -o -i v new ::SAVE.DAT && mmd -i v ::Scores && mcopy -i v new '::Scores/top ten.txt'");
  EXPECT_EQ(tree_of(folder), original);
  EXPECT_TRUE(save());
  const Tree first = tree_of(folder);
  EXPECT_EQ(first, tree_on_card());
  EXPECT_THAT(messages, HasSubstr("wrote SAVE.DAT"));
  EXPECT_THAT(messages, HasSubstr("to undo: beamsim restore " + folder.string() + " 1"));

  as_firmware(
      "mmove -i v ::levels/level0.bmp ::Scores && mdeltree -i v ::levels && mcopy -i v new ::levels && "
      "mdel -i v ::empty && mmd -i v ::empty");
  EXPECT_TRUE(save());
  const Tree second = tree_of(folder);
  EXPECT_EQ(second, tree_on_card());
  EXPECT_EQ(second.at("Scores/LEVEL0.BMP"), noise(66682, 1));
  EXPECT_TRUE(save());

  restore(folder, {}, notify);
  EXPECT_EQ(tree_of(folder), first);
  restore(folder, 1, notify);
  EXPECT_EQ(tree_of(folder), original);
  restore(folder, 3, notify);
  EXPECT_EQ(tree_of(folder), second);
}

TEST_F(CardTest, TheHistoryKeepsOnlyTheLatestSteps) {
  insert(folder);
  const auto place = find("first save");
  for (int generation = 1001; generation <= 1210; ++generation) {
    patch(place, 0, std::to_string(generation));
    ASSERT_TRUE(save());
  }
  Sector original;
  ASSERT_TRUE(card->read(place.first, original));
  EXPECT_EQ(original[0], 'f');
  insert(folder);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / history_suffix), {}), History::max_steps);
  for (const char* expected : {"1209t save", "1208t save", "1207t save"}) {
    restore(folder, {}, notify);
    EXPECT_EQ(text_of(folder / "SAVE.DAT"), expected);
  }
}

TEST_F(CardTest, TheHistoryOfALargeFileIsBounded) {
  constexpr u64 size = 24 << 20;
  put(folder / "LARGE", "large file");
  fs::resize_file(folder / "LARGE", size);
  insert(folder);
  const auto place = find("large file");
  for (const char* generation : {"1", "2", "3", "4", "5"}) {
    patch(place, 0, generation);
    ASSERT_TRUE(save());
  }
  EXPECT_EQ(History(folder, folder / history_suffix).steps().size(), History::max_bytes / size);
}

TEST_F(CardTest, RestoringKeepsAFileThatWasEditedSince) {
  insert(folder);
  as_firmware("echo ours | mcopy -o -i v - ::SAVE.DAT && echo new | mcopy -i v - ::NEW && mdel -i v ::empty");
  ASSERT_TRUE(save());
  put(folder / "SAVE.DAT", "the user's");
  EXPECT_THROW(restore(folder, {}, notify), UserError);
  EXPECT_EQ(text_of(folder / "SAVE.DAT"), "the user's");
  EXPECT_THAT(messages, HasSubstr("SAVE.DAT: kept"));
  EXPECT_FALSE(fs::exists(folder / "NEW"));
  EXPECT_TRUE(fs::exists(folder / "empty"));
}

/// While it lives, no file can grow past a few bytes.
class FullDisk {
 public:
  FullDisk() {
    std::signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{4, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
  ~FullDisk() { setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

TEST_F(CardTest, AFailedSaveIsTriedAgainAndLeavesNoSteps) {
  insert(folder);
  patch(find("first save"), 0, "FIRST");
  for (int attempt = 0; attempt < 3; ++attempt) {
    const FullDisk full;
    ASSERT_EQ(card->save(*contents), SaveResult::failed);
  }
  EXPECT_EQ(std::ranges::count(messages, '\n'), 1) << messages;
  EXPECT_EQ(text_of(folder / "SAVE.DAT"), "first save");
  EXPECT_TRUE(save());
  EXPECT_EQ(text_of(folder / "SAVE.DAT"), "FIRST save");
  EXPECT_THAT(messages, HasSubstr("beamsim restore " + folder.string() + " 1"));
}

TEST_F(CardTest, TwoRunsThatSaveAtOnceLoseNothing) {
  for (int round = 0; round < 10; ++round) {
    put(folder / "SAVE.DAT", "first save");
    insert(folder);
    const auto place = find("first save");
    const pid_t child = fork();
    patch(place, 0, child == 0 ? "A" : "B");
    card->save(*contents);
    if (child == 0) _exit(0);
    waitpid(child, nullptr, 0);

    std::set<std::string> versions;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      const Path& path = entry.path();
      if (path.filename() == "SAVE.DAT" && path.parent_path().filename() != "old")
        versions.insert(text_of(path));
    }
    ASSERT_EQ(versions, (std::set<std::string>{"Airst save", "Birst save"}));
    fs::remove_all(folder / history_suffix);
  }
}

TEST_F(CardTest, GoingBackToAStateTakesSavesBack) {
  put(folder / "large", noise(1100000, 4));
  const Tree original = tree_of(folder);
  insert(folder);
  const std::string state = save_state(*contents);
  as_firmware("mdel -i v ::large ::SAVE.DAT");
  EXPECT_TRUE(save());
  EXPECT_FALSE(fs::exists(folder / "large"));
  load_state(state, *contents);
  EXPECT_EQ(tree_on_card(), original);
  EXPECT_TRUE(save());
  EXPECT_EQ(tree_of(folder), original);
}

TEST_F(CardTest, AnEditedFileIsNeitherMixedNorOverwritten) {
  put(folder / "large", "large file" + noise(1100000, 4));
  insert(folder);
  const u32 large = find("large file").first;
  const auto small = find("first save");
  as_firmware("mdel -i v ::empty && echo ours | mcopy -i v - ::late");
  patch(small, 0, "FIRST");
  edit(folder / "large", "edited");
  edit(folder / "SAVE.DAT", "the user's");
  edit(folder / "empty", "now wanted");
  put(folder / "late", "theirs");

  Sector sector;
  EXPECT_FALSE(contents->read(large + 1, sector));
  EXPECT_THAT(messages, HasSubstr("large: changed during the run"));
  EXPECT_TRUE(card->read(small.first, sector));
  EXPECT_EQ(sector[0], 'f');

  const Tree edited = tree_of(folder);
  EXPECT_FALSE(save());
  EXPECT_EQ(tree_of(folder), edited);
  EXPECT_THAT(messages,
              HasSubstr("the firmware's version is " + (folder / ".beamsim-undo/1/new/SAVE.DAT").string()));
  EXPECT_EQ(text_of(folder / ".beamsim-undo/1/new/SAVE.DAT"), "FIRST save");
}

TEST_F(CardTest, WritesToALargeFileThatWasEditedAreSetAside) {
  put(folder / "large", "large file" + noise(1100000, 4));
  insert(folder);
  const auto place = find("large file");
  patch(place, 0, "LARGE");
  patch(find("first save"), 0, "FIRST");
  edit(folder / "large", "edited");
  EXPECT_EQ(card->save(*contents), SaveResult::set_aside);
  EXPECT_TRUE(text_of(folder / "large").starts_with("editedfile"));
  EXPECT_EQ(text_of(folder / "SAVE.DAT"), "FIRST save");
  EXPECT_THAT(messages, HasSubstr((folder / ".beamsim-undo/1/unsaved").string()));
  EXPECT_THAT(text_of(folder / ".beamsim-undo/1/unsaved"), HasSubstr("LARGE file"));
}

TEST_F(CardTest, PruningSparesWhatWasSetAside) {
  insert(folder);
  const auto place = find("first save");
  as_firmware("echo ours | mcopy -i v - ::late");
  put(folder / "late", "theirs");
  for (int generation = 1001; generation <= 1205; ++generation) {
    patch(place, 0, std::to_string(generation));
    ASSERT_NE(card->save(*contents), SaveResult::failed);
  }
  EXPECT_FALSE(fs::exists(folder / ".beamsim-undo/1/old"));
  EXPECT_EQ(text_of(folder / ".beamsim-undo/1/new/late"), "ours\n");
}

TEST_F(CardTest, AnExcludedFileIsNeitherSeenNorReplaced) {
  const Tree before = tree_of(folder);
  put(folder / "SHOT.PNG", "a screenshot");
  card = HostCard::open(folder, notify, {folder / "SHOT.PNG"});
  contents = std::make_unique<sd::Overlay>(*card);
  EXPECT_EQ(tree_on_card(), before);
  as_firmware("echo ours | mcopy -i v - ::SHOT.PNG");
  EXPECT_EQ(card->save(*contents), SaveResult::set_aside);
  EXPECT_EQ(text_of(folder / "SHOT.PNG"), "a screenshot");
}

TEST_F(CardTest, WhatAKilledRunLeftIsRemoved) {
  put(folder / ".beamsim-undo/.beamsim-1-1.part", "a draft");
  put(folder / ".beamsim-undo/.beamsim-1-2.run/file", "an original");
  put(folder / ".beamsim-undo/notes", "the user's");
  insert(folder);
  EXPECT_EQ(tree_of(folder / history_suffix), (Tree{{"notes", "the user's"}}));
}

/// 0.2.0 recorded no hashes. It drafted each file in the step's folder `new`, and moved it out of there.
TEST_F(CardTest, AFolderSavedByVersion020IsRestoredUnlessEdited) {
  const Path step = folder / ".beamsim-undo/1";
  fs::create_directories(step / "old");
  for (const char* name : {"SAVE.DAT", "empty"}) {
    put(step / "new" / name, "saved");
    fs::rename(folder / name, step / "old" / name);
    fs::rename(step / "new" / name, folder / name);
  }
  edit(folder / "empty", "yours");
  EXPECT_THROW(restore(folder, {}, notify), UserError);
  EXPECT_EQ(text_of(folder / "SAVE.DAT"), "first save");
  EXPECT_EQ(text_of(folder / "empty"), "yours");
}

TEST_F(CardTest, NoNameOrLinkLeadsOutOfTheFolder) {
  put(scratch / "outside/target", "untouched");
  fs::create_directory_symlink(scratch / "outside", folder / "DOOR");
  fs::create_symlink(scratch / "outside/target", folder / "LINK");
  insert(folder);
  put(scratch / "x", "x");
  as_firmware(
      "mmd -i v ::DOOR ::.beamsim-undo ::UP && mcopy -i v x ::DOOR/target && mcopy -i v x ::LINK && "
      "mcopy -i v x ::AAAX && mcopy -i v x ::UP/x");
  patch(find("AAAX    "), 0, "../");
  patch(find("UP      "), 0, "        .");
  EXPECT_FALSE(save());
  EXPECT_EQ(tree_of(scratch / "outside"), (Tree{{"target", "untouched"}}));
  EXPECT_FALSE(fs::exists(scratch / "X"));
  EXPECT_TRUE(fs::is_symlink(folder / "LINK"));
  for (const char* name : {".._X", ".._/x", ".beamsim-undo_"}) EXPECT_TRUE(fs::exists(folder / name)) << name;

  put(folder / ".beamsim-undo/2/created", "../outside/target\nDOOR/target\n" + (scratch / "x").string());
  restore(folder, 2, notify);
  EXPECT_TRUE(fs::exists(scratch / "outside/target") && fs::exists(scratch / "x"));
}

TEST_F(CardTest, ADamagedVolumeDeletesNothing) {
  const Tree original = tree_of(folder);
  const std::function<void()> faults[] = {
      [&] { contents->write(find("SAVE    DAT").first, Sector{}); },
      [&] { contents->write(partition_start, Sector{}); },
      [&] { contents->write(partition_start + 32, Sector{}); },
      [&] {
        patch({partition_start + 32, 0}, 12, {"\3\0\0\0", 4});
      },                                              // A chain that loops.
      [&] { patch(find("LEVELS     "), 26, "\2"); },  // A folder that holds the root.
      [&] { patch(find("SAVE    DAT"), 28, "\xFF\xFF\xFF\xFF"); },
  };
  for (const auto& fault : faults) {
    messages.clear();
    insert(folder);
    fault();
    EXPECT_EQ(card->save(*contents), SaveResult::set_aside);
    EXPECT_THAT(messages, Not(IsEmpty()));
    EXPECT_EQ(tree_of(folder), original);
  }
}

TEST_F(CardTest, AnyWritesStayInsideAndCanBeUndone) {
  const Tree original = tree_of(folder);
  insert(folder);
  const std::array targets{partition_start + 32, find("SAVE    DAT").first, find("LEVEL0  BMP").first,
                           find("first save").first};
  int changed = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    insert(folder);
    for (int round = 0; round < 3; ++round) {
      for (unsigned n = 1 + random() % 6; n > 0; --n) {
        const std::array<u8, 10> bytes{0, 2, 3, 4, 0x10, '.', '/', 0xE5, 0x0F, static_cast<u8>(random())};
        const u32 target = targets[random() % targets.size()];
        const size_t offset = random() % (target == targets[0] ? 48 : 256);
        patch({target, offset}, 0, std::string(1, static_cast<char>(bytes[random() % bytes.size()])));
      }
      save();
    }
    changed += tree_of(folder) != original;
    const std::vector<unsigned> steps = History(folder, folder / history_suffix).steps();
    if (!steps.empty()) restore(folder, steps.back(), notify);
    ASSERT_EQ(tree_of(folder), original) << "seed " << seed << "\n" << messages;
    ASSERT_EQ(std::distance(fs::directory_iterator(scratch), {}), 1);
    fs::remove_all(folder / ".beamsim-undo");
    messages.clear();
  }
  EXPECT_GT(changed, 30);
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

/// Kills a process that saves one generation of bytes after another. Any moment must do, so time is no risk.
void kill_while(const std::function<void(u8 generation)>& saving, unsigned microseconds) {
  const pid_t child = fork();
  if (child == 0) {
    for (u8 generation = 1; generation < 200; ++generation) saving(generation);
    _exit(0);
  }
  usleep(microseconds);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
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

TEST_F(CardTest, AKillLeavesEveryFileWhole) {
  constexpr u32 sectors = 1024;
  put(folder / "BIG", std::string(sectors * 512UL, 'B'));
  insert(folder);
  const u32 first = find(std::string(512, 'B')).first;
  for (unsigned round = 0; round < 12; ++round) {
    insert(folder);
    kill_while(
        [&](u8 generation) {
          for (u32 i = 0; i < sectors; ++i) contents->write(first + i, filled(generation));
          save();
        },
        round * 2500);
    ASSERT_TRUE(fs::exists(folder / "BIG"));
    insert(folder);
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      const std::string name = entry.path().filename();
      ASSERT_FALSE(name.ends_with(".part")) << entry;
      if (name != "BIG") continue;
      const std::string bytes = text_of(entry);
      ASSERT_TRUE(bytes == std::string(sectors * 512UL, bytes[0])) << entry;
    }
  }
}

}  // namespace
}  // namespace beamsim::card
