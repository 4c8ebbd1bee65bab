#include "sim/media/image/image.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "base/user_error.hpp"
#include "sim/media/image/variables.hpp"

namespace beamsim {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

constexpr u32 flash = 0x0800'0000;
constexpr u32 after_boot_loader = 0x0800'4000;
constexpr u32 sram = 0x2000'0000;

/// GAP bytes of artwork come before the code and more after it, so that several load addresses would fit.
constexpr std::string_view program = R"(
extern int data_image[], data_start[], data_end[];
int score = 0x12345678, lives[100];
__attribute__((section(".before"))) const char title[GAP] = {1};
const char artwork[70000] = {2};
void unhandled(void) { for (;;) {} }
void alias(void) __attribute__((weak, alias("unhandled")));
static inline int twice(int x) { return 2 * x + artwork[x]; }
__attribute__((noinline, section(".ram_code"))) int in_ram(int x) { return twice(x) + lives[x]; }
void tick(void) { score += in_ram(score); lives[1] = title[score]; }
asm(".pushsection .text\n.thumb\nbare_label: nop\nbx lr\n.popsection");
void reset(void) {
  for (volatile int *to = data_start, *from = data_image; to < data_end;) *to++ = *from++;
  for (;;) tick();
}
__attribute__((section(".vectors"))) void* const vectors[16] = {(void*)0x10010000, reset, alias, alias, [15] = tick};
)";

constexpr std::string_view linker_script = R"(
SECTIONS {
  .text BASE : { *(.vectors) *(.before) *(.text*) *(.rodata*) . = ALIGN(4); }
  data_image = .;
  .data 0x2001c000 : AT(data_image) { data_start = .; *(.data*) *(.ram_code) . = ALIGN(4); data_end = .; }
  .bss 0x10000000 (NOLOAD) : AT(0x10000000) { *(.bss*) }
}
)";

std::string read(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

void write(const fs::path& path, std::string_view bytes) { std::ofstream(path, std::ios::binary) << bytes; }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// Works in a scratch folder, with the GNU tools as makers of images and as judges.
class ImageTest : public ::testing::Test {
 protected:
  ImageTest() {
    std::string folder = fs::temp_directory_path() / "beamsim-image-XXXXXX";
    folder_ = mkdtemp(folder.data());
    fs::current_path(folder_);
  }
  ~ImageTest() override {
    fs::current_path(origin_);
    fs::remove_all(folder_);
  }

  static std::string tool(const std::string& command) {
    EXPECT_EQ(std::system(fmt::format("arm-none-eabi-{} > tool.txt", command).c_str()), 0) << command;
    return read("tool.txt");
  }

  /// Makes game.bin, game.hex and, where it is not found unasked, elf/game.elf.
  static void build(u32 base = after_boot_loader, unsigned gap = 4, std::string_view flags = "") {
    write("game.c", program);
    write("game.ld", linker_script);
    fs::create_directory("elf");
    tool(
        fmt::format("gcc -mcpu=cortex-m4 -mthumb -O2 -g -nostdlib -DGAP={} {} game.c -o elf/game.elf "
                    "-Wl,--defsym=BASE={},-zmax-page-size=0x8000,--no-warn-rwx-segments,-Tgame.ld",
                    gap, flags, base));
    tool("objcopy -O binary elf/game.elf game.bin");
    tool("objcopy -O ihex elf/game.elf game.hex");
  }

  static void expect_same_as_objcopy(const std::string& path, u32 base = after_boot_loader) {
    const std::string bytes = read("game.bin");
    const Image image = load_image(path);
    EXPECT_EQ(image.vector_table, base) << path;
    EXPECT_TRUE((image.segments == std::vector<Image::Segment>{{base, {bytes.begin(), bytes.end()}}}))
        << path;
  }

  static void expect_refused(const std::string& path, const std::string& cause,
                             const LoadOptions& options = {}) {
    const std::string& culprit = options.elf.empty() ? path : options.elf;
    EXPECT_THAT([&] { load_image(path, options); },
                ThrowsMessage<UserError>(AllOf(StartsWith(culprit + ": "), HasSubstr(cause))));
  }

  static void expect_bytes_refused(std::string_view bytes, const std::string& cause) {
    write("bad.bin", bytes);
    expect_refused("bad.bin", cause);
  }

 private:
  fs::path origin_ = fs::current_path();
  fs::path folder_;
};

TEST_F(ImageTest, EveryFormatLoadsWhatObjcopyMakesAtTheAddressItWasLinkedFor) {
  for (const u32 base : {flash, after_boot_loader, flash + 0xC000, flash + 0x2'0000, sram, 0U}) {
    for (const unsigned gap : {4, 40'000}) {
      SCOPED_TRACE(fmt::format("base {:#x}, gap {}", base, gap));
      build(base, gap);
      for (const char* path : {"game.bin", "game.hex", "elf/game.elf"}) {
        expect_same_as_objcopy(path, base == 0 ? flash : base);
      }
    }
  }
}

/// Hand-written code has few pointers to go by, and one of its words may look like a pointer by chance.
TEST_F(ImageTest, AProgramForACortexM4IsNotPlacedBehindTheLoaderOfAUsvc) {
  std::vector<u32> words(0x1000, 0x46004600);  // MOV R0, R0
  std::fill_n(words.begin(), 7, 0x3001);
  words[0] = 0x20001000;
  words[0x800] = 0x2801;
  words[0x800 / 4] = 0x4600B500;  // PUSH {LR}, which that word would point at from 0x2000.
  const auto base_with = [&](const LoadOptions& options) {
    write("game.bin", {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(u32)});
    return load_image("game.bin", options).vector_table;
  };
  EXPECT_EQ(base_with({}), flash) << "it has the fault handlers that a Cortex-M0+ lacks";
  std::fill_n(&words[4], 3, 0);
  EXPECT_EQ(base_with({}), 0x2000);
  EXPECT_EQ(base_with({.board = boards::named("bitbox")}), flash);
  words.resize(words.size() * 16, words.back());
  EXPECT_EQ(base_with({}), flash) << "it is too large";
}

TEST_F(ImageTest, ADumpMayStartWithABlankSector) {
  build();
  write("dump.bin", std::string(0x4000, '\xFF') + read("game.bin"));
  expect_same_as_objcopy("dump.bin");
}

TEST_F(ImageTest, DataForTheOtpAreaIsKeptApart) {
  build();
  write("otp.hex", ":020000041FFFDC\n:02780000123440\n" + read("game.hex"));
  expect_same_as_objcopy("otp.hex");
  EXPECT_EQ(load_image("otp.hex").otp, (std::vector<Image::Segment>{{0x1FFF'7800, {0x12, 0x34}}}));
}

TEST_F(ImageTest, ContentDecidesTheFormat) {
  build();
  fs::rename("game.hex", "hex.elf");
  fs::rename("game.bin", "bin.hex");
  fs::rename("elf/game.elf", "elf.bin");
  EXPECT_EQ(format_name(load_image("hex.elf").format), "hex");
  EXPECT_EQ(format_name(load_image("bin.hex").format), "bin");
  EXPECT_EQ(format_name(load_image("elf.bin").format), "elf");
}

TEST_F(ImageTest, ElfHeadersStayOutOfFlashEvenWithoutSymbolsOrSections) {
  build();
  ASSERT_THAT(tool("readelf -lW elf/game.elf"), HasSubstr("0x000000 0x08000000 0x08000000"));
  tool("strip elf/game.elf -o stripped.elf");
  expect_same_as_objcopy("stripped.elf");
  EXPECT_TRUE(load_image("stripped.elf").symbols.empty());

  constexpr size_t e_shoff = 32;
  constexpr size_t e_shnum = 48;
  write("bare.elf", read("stripped.elf").replace(e_shoff, 4, 4, '\0').replace(e_shnum, 4, 4, '\0'));
  ASSERT_THAT(tool("readelf -S bare.elf"), HasSubstr("no sections"));
  expect_same_as_objcopy("bare.elf");
}

TEST_F(ImageTest, AnAmbiguousLoadAddressIsAskedFor) {
  write("blank.bin", std::string("\x00\x00\x01\x10\x01\x41\x00\x08", 8) + std::string(0x5000, '\0'));
  expect_refused("blank.bin", "0x08000000 or at 0x08004000: say which with --load-address");
  EXPECT_EQ(load_image("blank.bin", {.load_address = flash}).vector_table, flash);
  expect_refused("blank.bin", "reset handler at 0x08004100 is outside", {.load_address = sram});
  expect_refused("blank.bin", "not a word address in flash or RAM", {.load_address = 0x4000'0000});
}

TEST_F(ImageTest, HexIsReadAsEditorsSaveIt) {
  build();
  const std::string text = replaced(read("game.hex"), "\r\n", "\n");
  std::string lower = text;
  std::ranges::transform(text, lower.begin(), [](char c) { return static_cast<char>(std::tolower(c)); });
  std::string utf16 = "\xFF\xFE";
  for (const char c : text) utf16 += {c, '\0'};
  for (const std::string& variant : {text, lower, utf16, "\xEF\xBB\xBF\n" + text, text + "\x1A", text + text,
                                     replaced(text, "\n", "\r"), replaced(text, "\n", " \t\r\n\r\n ")}) {
    write("saved.hex", variant);
    expect_same_as_objcopy("saved.hex");
  }
}

TEST_F(ImageTest, BadHexNamesItsLine) {
  const std::string start = ":020000040800F2\r\n\r\n";
  const std::string end = "\r\n:00000001FF\r\n";
  expect_bytes_refused(start + ":0100000055AB" + end, "line 3: the checksum is wrong");
  expect_bytes_refused(start + ":01000000G5AA" + end, "line 3: a record must hold only hexadecimal digits");
  expect_bytes_refused(start + ":0100000055AA0" + end, "line 3: the record is longer than it says");
  expect_bytes_refused(start + "0100000055AA" + end, "line 3: a record must start with a colon");
  expect_bytes_refused(start + ":00000006FA" + end, "line 3: the record's type is unknown");
  expect_bytes_refused(start + ":0100000055AA\n:0100000056A9" + end,
                       "two different values for address 0x08000000");
  expect_bytes_refused(start + ":0100000055AA" + end, "no vector table");
  expect_bytes_refused(":0200000490006A\n:0100000055AA" + end, "data at 0x90000000, outside flash and RAM");
  expect_bytes_refused(start + end, "nothing to load");
}

TEST_F(ImageTest, TruncatedFilesAreRefused) {
  // The second build makes its constants with MOVW and MOVT.
  for (const char* flags : {"", "-mslow-flash-data"}) {
    build(after_boot_loader, 4, flags);
    for (const char* path : {"game.bin", "game.hex", "elf/game.elf"}) {
      const std::string whole = read(path);
      for (const size_t size : {size_t{5}, size_t{40}, size_t{1000}, whole.size() / 2, whole.size() - 100}) {
        SCOPED_TRACE(fmt::format("{} {} cut to {}", path, flags, size));
        expect_bytes_refused(whole.substr(0, size), "truncated");
      }
    }
  }
  write("half.bin", read("game.bin").substr(0, 30'000));
  EXPECT_EQ(load_image("half.bin", {.load_address = after_boot_loader}).segments.at(0).bytes.size(), 30'000);
}

TEST_F(ImageTest, OversizedFilesAreRefusedUnread) {
  build();
  fs::resize_file("game.bin", 0xFC000);
  EXPECT_EQ(load_image("game.bin").vector_table, after_boot_loader);
  fs::resize_file("game.bin", 0xFC001);
  expect_refused("game.bin", "pass the end of flash");
  for (const char* path : {"game.bin", "game.hex", "elf/game.elf"}) {
    fs::resize_file(path, u64{1} << 36);
    expect_refused(path, "is too large");
  }
}

TEST_F(ImageTest, ForeignFilesAreRefusedForWhatTheyAre) {
  expect_bytes_refused("", "is empty");
  expect_bytes_refused("\x89PNG\r\n\x1A\n........", "a PNG picture");
  expect_bytes_refused("int main(void) {}\n", "is text");
  expect_bytes_refused("USVC........", "truncated");
  expect_bytes_refused(std::string(4096, '\xFF'), "starts with 0xffffffff and 0xffffffff");
  expect_bytes_refused(std::string(4096, '\0'), "starts with 0x00000000 and 0x00000000");
  expect_refused("/bin/sh", "not for the console's Arm Cortex-M");
  expect_refused("missing.bin", "No such file");
  expect_refused(".", "is a folder");
  ASSERT_EQ(mkfifo("pipe", S_IRWXU), 0);
  expect_refused("pipe", "not a regular file");
  write("game.c", program);
  tool("gcc -mcpu=cortex-m4 -mthumb -DGAP=4 -c game.c");
  expect_refused("game.o", "object file");

  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::string noise(2000, '\0');
    std::ranges::generate(noise, std::ref(random));
    expect_bytes_refused(noise, "not firmware");
  }
}

TEST_F(ImageTest, OtherFormsOfAnImageAreRefusedWithTheirCure) {
  build();
  tool("objcopy -O srec elf/game.elf game.srec");
  expect_refused("game.srec", "S-records");
  expect_bytes_refused("\xEF\xBB\xBF\r\n" + read("game.srec"), "objcopy -I srec -O ihex FILE game.hex");
  tool("objcopy -I srec -O ihex game.srec game.hex");
  expect_same_as_objcopy("game.hex");
  expect_bytes_refused("Short notes on the game\n", "is text");

  for (const auto& [command, kind] :
       {std::pair("gzip -c", "gzip"), {"zstd -qc", "zstd"}, {"tar -c", "tar"}}) {
    ASSERT_EQ(std::system(fmt::format("{} game.bin > packed", command).c_str()), 0);
    expect_refused("packed", fmt::format("is a {} archive", kind));
    expect_refused("packed", "Unpack it");
  }
  // A UF2 file is twice as large as its program, and so may be larger than flash.
  expect_bytes_refused("UF2\nWQ]\x9E" + std::string(2 << 20, '\0'), "is a UF2 file");
  expect_bytes_refused("DfuSe\x01...", "that it was made from");
  expect_refused("/bin/sh", "Open the build that arm-none-eabi-gcc makes");
}

TEST_F(ImageTest, DebugInformationAloneIsNamedAsSuch) {
  build();
  EXPECT_EQ(load_image("game.bin").why_no_symbols, "");
  tool("objcopy --only-keep-debug elf/game.elf game.debug");
  expect_refused("game.debug", "only debug information");
  expect_refused("game.bin", "only debug information", {.elf = "game.debug"});
  EXPECT_THAT(load_image("game.bin").why_no_symbols, HasSubstr("game.debug: holds only debug information"));
  fs::copy("elf/game.elf", "renamed.elf");
  EXPECT_EQ(load_image("game.bin").why_no_symbols, "");
  EXPECT_FALSE(load_image("game.bin").symbols.has_split_dwarf());

  tool("gcc -mcpu=cortex-m4 -mthumb -DGAP=4 -g -gsplit-dwarf -c game.c");
  expect_refused("game.dwo", "only debug information");
  for (const char* flags : {"-gsplit-dwarf -gdwarf-4", "-gsplit-dwarf -gdwarf-5"}) {
    build(after_boot_loader, 4, flags);
    EXPECT_TRUE(load_image("elf/game.elf").symbols.has_split_dwarf()) << flags;
  }
}

TEST_F(ImageTest, CompressedDebugSectionsGiveTheSameLinesAndVariables) {
  build();
  const Symbols plain = load_image("elf/game.elf").symbols;
  for (const char* method : {"zlib", "zlib-gnu", "zstd"}) {
    tool(fmt::format("objcopy --compress-debug-sections={} elf/game.elf packed.elf", method));
    const Symbols packed = load_image("packed.elf").symbols;
    EXPECT_EQ(packed.variables().size(), plain.variables().size()) << method;
    for (const Symbol& function : plain.functions())
      EXPECT_EQ(packed.describe(function.address), plain.describe(function.address)) << method;
  }
}

TEST_F(ImageTest, DamagedFilesLoadWithinMemoryOrAreRefused) {
  build();
  std::mt19937 random(2);
  fs::create_directory("alone");
  for (const char* path : {"game.bin", "game.hex", "elf/game.elf"}) {
    const std::string whole = read(path);
    for (int round = 0; round < 150; ++round) {
      std::string bytes = whole;
      for (int flip = 0; flip < 3; ++flip) {  // The structure is at the two ends.
        const size_t at = random() % 2 == 0 ? random() % 160 : bytes.size() - 1 - random() % 3000;
        bytes[at] = static_cast<char>(random());
      }
      write("alone/damaged", bytes);
      try {
        const Image image = load_image("alone/damaged");
        EXPECT_TRUE(image.word_at(image.vector_table + 4));
        for (const MemoryUse& use : memory_use(image)) EXPECT_LE(use.used, use.size);
        EXPECT_NE(image.symbols.describe(after_boot_loader + 0x50), "");
      } catch (const UserError& error) {
        EXPECT_THAT(error.what(), StartsWith("alone/damaged: "));
      }
    }
  }
}

TEST_F(ImageTest, AnElfBesideTheImageIsFoundByItsBytes) {
  build(after_boot_loader, 8);
  fs::rename("elf/game.elf", "game.elf");
  build();
  write("game_broken.elf", read("game.elf").substr(0, 500));
  tool("strip elf/game.elf -o game_stripped.elf");
  ASSERT_EQ(mkfifo("game.pipe", S_IRWXU), 0);
  EXPECT_TRUE(load_image("game.bin").symbols.empty());

  fs::copy("elf/game.elf", "other_name");
  for (const char* path : {"game.bin", "game.hex", "game_stripped.elf"}) {
    EXPECT_EQ(load_image(path).symbols.path(), "other_name");
  }
}

TEST_F(ImageTest, ANamedElfMustHaveTheSameBytes) {
  build();
  const LoadOptions options{.elf = "elf/game.elf"};
  EXPECT_EQ(load_image("game.bin", options).symbols.path(), "elf/game.elf");
  write("patched.bin", read("game.bin").replace(0x1000, 1, "!"));
  expect_refused("patched.bin", "not the same build as patched.bin: they differ at 0x08005000", options);
  expect_refused("game.bin", "not an ELF file", {.elf = "game.hex"});
}

TEST_F(ImageTest, MemoryUseAgreesWithSize) {
  build();
  u32 text = 0;
  u32 data = 0;
  const std::string sizes = tool("size -A elf/game.elf");
  std::istringstream(sizes.substr(sizes.find(".text") + 5)) >> text;
  std::istringstream(sizes.substr(sizes.find(".data") + 5)) >> data;
  const auto used = [](const std::string& path) {
    std::string list;
    for (const MemoryUse& use : memory_use(load_image(path)))
      list += fmt::format("{} {};", use.name, use.used);
    return list;
  };
  EXPECT_EQ(used("elf/game.elf"), fmt::format("flash {};CCM 400;SRAM {};", text + data, data));
  EXPECT_EQ(used("game.bin"), fmt::format("flash {};", text + data));
}

TEST_F(ImageTest, SymbolsAgreeWithNm) {
  build();
  const Symbols symbols = load_image("elf/game.elf").symbols;
  std::istringstream listing(tool("nm elf/game.elf"));
  u32 address = 0;
  for (std::string type, name; listing >> std::hex >> address >> type >> name;) {
    EXPECT_EQ(symbols.address_of(name), address) << name;
  }
  const auto at = [&](std::string_view name) { return symbols.address_of(name).value_or(0); };
  EXPECT_EQ(at("in_ram") & 0xFFFF'FF00, 0x2001'C000);
  EXPECT_EQ(symbols.describe(at("alias")), "unhandled (game.c:6)");
  EXPECT_EQ(symbols.describe(at("bare_label") + 2).substr(0, 14), "bare_label+0x2");
  EXPECT_EQ(symbols.describe(at("lives") + 399), "lives+0x18f");
  EXPECT_EQ(symbols.describe(at("lives") + 400), "0x10000190");
  EXPECT_EQ(symbols.function_at(at("artwork")), nullptr);
  EXPECT_EQ(symbols.address_of("absent"), std::nullopt);
  EXPECT_EQ(Symbols().describe(flash), "0x08000000");
}

TEST_F(ImageTest, LinesAgreeWithAddr2lineAfterTheFileIsGone) {
  for (const char* flags : {"-gdwarf-2", "-gdwarf-4", "-gdwarf-5 -ffunction-sections"}) {
    build(after_boot_loader, 4, flags);
    const Symbols symbols = load_image("elf/game.elf").symbols;
    fs::rename("elf/game.elf", "moved.elf");
    std::string addresses;
    std::string lines;
    for (const Symbol& function : symbols.functions()) {
      for (u32 offset = 0; offset < function.size && function.name != "bare_label"; offset += 2) {
        const SourceLine source = symbols.line_at(function.address + offset).value_or(SourceLine{});
        addresses += fmt::format(" {:x}", function.address + offset);
        lines += fmt::format("{}:{}\n", source.file, source.line);
      }
    }
    ASSERT_THAT(lines, HasSubstr("game.c:8"));
    EXPECT_EQ(lines, tool("addr2line -e moved.elf" + addresses + " | sed 's/ .*//; s/.*:?/:0/'")) << flags;
  }
}

}  // namespace
}  // namespace beamsim
