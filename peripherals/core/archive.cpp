#include "peripherals/core/archive.hpp"

#include <bit>
#include <stdexcept>

namespace beamsim {

static_assert(std::endian::native == std::endian::little, "state files hold numbers as the host does");

void Archive::refuse(const char* subject, const char* fault) {
  throw std::runtime_error(std::string(subject) + fault);
}

size_t Archive::transfer_length(size_t length) {
  // A damaged length must not ask for all of the host's memory.
  constexpr u64 max_length = u64{1} << 22;
  u64 stored = length;
  transfer_numbers(&stored, sizeof stored, 1, Kind::length);
  if (loading() && stored > max_length) refuse("a list", " is too long");
  return stored;
}

void Archive::transfer(bool& flag) {
  u8 stored = flag ? 1 : 0;
  transfer_numbers(&stored, sizeof stored, 1, Kind::flag);
  if (stored > 1) refuse("a flag", " is neither set nor clear");
  flag = stored != 0;
}

void ArchiveWriter::transfer_numbers(void* numbers, size_t width, size_t count, Kind /*kind*/) {
  bytes_.append(static_cast<const char*>(numbers), width * count);
}

void ArchiveReader::transfer_numbers(void* numbers, size_t width, size_t count, Kind /*kind*/) {
  const size_t size = width * count;
  if (unread.size() < size) refuse("a section", " ends too soon");
  unread.copy(static_cast<char*>(numbers), size);
  unread.remove_prefix(size);
}

}  // namespace beamsim
