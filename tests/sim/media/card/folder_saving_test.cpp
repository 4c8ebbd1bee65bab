// How saves reach a folder, and are undone.

#include "base/user_error.hpp"
#include "peripherals/core/archive.hpp"
#include "tests/sim/media/card/card_rig.hpp"

namespace beamsim::card {
namespace {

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
