#pragma once

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <random>

#include "peripherals/devices/sd/overlay.hpp"
#include "sim/media/card/history.hpp"
#include "sim/media/card/host_card.hpp"

/// Cards on the host. fsck.fat judges the volumes, and mtools plays the firmware: it edits a dump of the
/// card, and the sectors that it changed are written to the overlay.
namespace beamsim::card {

using sd::Sector;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Tree = std::map<std::string, std::string>;  // A folder's path ends in a slash.

constexpr u32 partition_start = 2048;
constexpr u32 dumped_sectors = 8192;  // All that these tests use of a card.

inline std::string noise(size_t size, unsigned seed) {
  std::mt19937 random(seed);
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

inline Sector filled(u8 byte) {
  Sector sector;
  sector.fill(byte);
  return sector;
}

inline void put(const Path& path, const std::string& bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

/// Rewrites a file in place, at a time that the file system can tell from the last.
inline void edit(const Path& path, const std::string& bytes) {
  const auto later = fs::last_write_time(path) + std::chrono::seconds(1);
  std::ofstream(path, std::ios::binary | std::ios::in) << bytes;
  fs::last_write_time(path, later);
}

inline std::string text_of(const Path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

inline Tree tree_of(const Path& root) {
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

/// Kills a process that saves one generation of bytes after another. Any moment must do, so time is no risk.
inline void kill_while(const std::function<void(u8 generation)>& saving, unsigned microseconds) {
  const pid_t child = fork();
  if (child == 0) {
    for (u8 generation = 1; generation < 200; ++generation) saving(generation);
    _exit(0);
  }
  usleep(microseconds);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

}  // namespace beamsim::card
