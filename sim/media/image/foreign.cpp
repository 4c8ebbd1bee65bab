// Files that get mistaken for an image.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "sim/media/image/formats.hpp"

namespace beamsim::formats {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view bytes, kind, cure;
  size_t offset = 0;
};

constexpr std::string_view unpack = "Unpack it, and open the image inside";
constexpr std::string_view use_original = "Open the .elf, .bin or .hex file that it was made from";
constexpr std::string_view cross_compile = "Open the build that arm-none-eabi-gcc makes for the console";
constexpr std::string_view use_as_card = "Give it with --sd, beside a program";

constexpr std::array<Signature, 25> signatures{{
    {"\x89PNG", "a PNG picture"},
    {"\xFF\xD8\xFF", "a JPEG picture"},
    {"GIF8", "a GIF picture"},
    {"BM", "a BMP picture"},
    {"%PDF", "a PDF document"},
    {"PK\x03\x04", "a ZIP archive", unpack},
    {"\x1F\x8B", "a gzip archive", unpack},
    {"BZh", "a bzip2 archive", unpack},
    {"\xFD\x37zXZ", "an xz archive", unpack},
    {"\x28\xB5\x2F\xFD", "a zstd archive", unpack},
    {"7z\xBC\xAF", "a 7-Zip archive", unpack},
    {"Rar!", "a RAR archive", unpack},
    {"ustar", "a tar archive", unpack, 257},
    {"!<arch>", "a static library", "Link it into a program"},
    {"MZ", "a Windows program", cross_compile},
    {"\xCF\xFA\xED\xFE", "a macOS program", cross_compile},
    {"\0asm"sv, "a WebAssembly program", cross_compile},
    {"DfuSe", "a DfuSe package", use_original},
    {"UF2\n", "a UF2 file", use_original},
    {"version https://git-lfs", "a Git LFS pointer", "Fetch the real file with 'git lfs pull'"},
    {"<!DOCTYPE html", "a web page", "Download the file itself, not the page that shows it"},
    {"beamsim state", "a saved state", "Give it with --load-state, beside its program"},
    {"FAT1", "a card image", use_as_card, 54},
    {"FAT32", "a card image", use_as_card, 82},
    {"\0\0\x55\xAA"sv, "a card image", use_as_card, 508},
}};

bool is_text(std::string_view head) {
  const auto is_text_byte = [](u8 byte) { return std::iscntrl(byte) == 0 || std::isspace(byte) != 0; };
  const bool has_utf16_mark = head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF");
  return has_utf16_mark || (!head.starts_with('\xFF') && std::ranges::all_of(head, is_text_byte));
}

/// A record is S, its type, and then at least a count, an address and a checksum in hexadecimal.
bool is_s_records(const std::string& head) {
  constexpr size_t least_digits = 9;
  const std::string text = ascii_of(head);
  const size_t start = text.find_first_not_of(" \t\r\n");
  return start != std::string::npos && text.size() > start + least_digits &&
         std::toupper(static_cast<u8>(text[start])) == 'S' &&
         text.find_first_not_of("0123456789ABCDEFabcdef", start + 1) > start + least_digits;
}

}  // namespace

void refuse_if_foreign(const InputFile& file) {
  const std::string head = file.head(head_size);
  const auto refuse_as = [&](std::string_view kind, std::string_view cure) {
    file.refuse(fmt::format("is {}, not a firmware image (.bin, .elf, .hex or .usc){}{}", kind,
                            cure.empty() ? "" : ". ", cure));
  };
  for (const auto& [bytes, kind, cure, offset] : signatures) {
    if (offset < head.size() && head.compare(offset, bytes.size(), bytes) == 0) refuse_as(kind, cure);
  }
  if (is_s_records(head)) {
    refuse_as("a file of Motorola S-records",
              "Convert it with 'arm-none-eabi-objcopy -I srec -O ihex FILE game.hex'");
  }
  file.require_size(2 * sizeof(u32));
  if (is_text(head)) refuse_as("text", "");
}

}  // namespace beamsim::formats
