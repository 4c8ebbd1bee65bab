#include "sim/media/card/sectors.hpp"

#include <fcntl.h>

#include <vector>

#include "sim/media/card/folder/fat.hpp"

namespace beamsim::card {
namespace {

struct Record {
  u32 index;
  sd::Sector sector;
};

}  // namespace

sd::Sector sector_in(const File& image, u32 index) {
  sd::Sector sector;
  image.read(offset_of(index), sector);
  return sector;
}

std::unique_ptr<DraftFile> draft_records(History& history, const Sectors& sectors) {
  std::vector<Record> records;
  records.reserve(sectors.size());
  for (const auto& [index, sector] : sectors) records.push_back({index, sector});
  return history.draft([&](File& file) {
    file.write(0, {reinterpret_cast<const u8*>(records.data()), records.size() * sizeof(Record)});
  });
}

Sectors read_records(const Path& path) {
  Sectors sectors;
  if (!stamp_of(path)) return sectors;
  const File file(path, O_RDONLY);
  Record record{};
  for (u64 at = 0, size = file.stamp().size; at + sizeof record <= size; at += sizeof record) {
    file.read(at, fat::bytes_of(record));
    sectors.emplace(record.index, record.sector);
  }
  return sectors;
}

}  // namespace beamsim::card
