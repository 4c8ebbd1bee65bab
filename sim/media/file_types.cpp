#include "sim/media/file_types.hpp"

namespace beamsim {
namespace {

using namespace std::string_view_literals;
using enum FileType::Family;

constexpr std::string_view unpack = "Unpack it, and open the image inside";
constexpr std::string_view use_original = "Open the .elf, .bin or .hex file that it was made from";
constexpr std::string_view cross_compile = "Open the build that arm-none-eabi-gcc makes for the console";
constexpr std::string_view use_as_card = "Give it with --sd, beside a program";

constexpr FileType file_types[] = {
    {picture, "\x89PNG", "a PNG picture"},
    {picture, "\xFF\xD8\xFF", "a JPEG picture"},
    {picture, "GIF8", "a GIF picture"},
    {picture, "BM", "a BMP picture"},
    {picture, "gimp xcf", "an XCF picture"},
    {archive, "PK\x03\x04", "a ZIP archive", unpack},
    {archive, "\x1F\x8B", "a gzip archive", unpack},
    {archive, "BZh", "a bzip2 archive", unpack},
    {archive, "\xFD\x37zXZ", "an xz archive", unpack},
    {archive, "\x28\xB5\x2F\xFD", "a zstd archive", unpack},
    {archive, "7z\xBC\xAF", "a 7-Zip archive", unpack},
    {archive, "Rar!", "a RAR archive", unpack},
    {archive, "ustar", "a tar archive", unpack, 257},
    {foreign_volume, "EXFAT   ", "an exFAT volume", "", 3},
    {foreign_volume, "NTFS    ", "an NTFS volume", "", 3},
    {foreign_volume, "\x53\xEF", "an ext2, ext3 or ext4 volume", "", 1080},
    {other, "%PDF", "a PDF document"},
    {other, "!<arch>", "a static library", "Link it into a program"},
    {other, "MZ", "a Windows program", cross_compile},
    {other, "\xCF\xFA\xED\xFE", "a macOS program", cross_compile},
    {other, "\0asm"sv, "a WebAssembly program", cross_compile},
    {other, "DfuSe", "a DfuSe package", use_original},
    {other, "UF2\n", "a UF2 file", use_original},
    {other, "version https://git-lfs", "a Git LFS pointer", "Fetch the real file with 'git lfs pull'"},
    {other, "<!DOCTYPE html", "a web page", "Download the file itself, not the page that shows it"},
    {other, "beamsim state", "a saved state", "Give it with --load-state, beside its program"},
    {other, "FAT1", "a card image", use_as_card, 54},
    {other, "FAT32", "a card image", use_as_card, 82},
    {other, "\0\0\x55\xAA"sv, "a card image", use_as_card, 508},
};

}  // namespace

const FileType* file_type_of(std::string_view head) {
  for (const FileType& type : file_types) {
    if (type.offset < head.size() && head.substr(type.offset).starts_with(type.magic)) return &type;
  }
  return nullptr;
}

}  // namespace beamsim
