#include "peripherals/devices/sd/card_registers.hpp"

#include <algorithm>
#include <string_view>

namespace beamsim::sd {
namespace {

/// Sets `bytes[high:low]`, numbered as in the specification: bit 0 is the last one sent.
void put(std::span<u8> bytes, unsigned high, unsigned low, u32 value) {
  for (unsigned index = low; index <= high; ++index, value >>= 1) {
    bytes[bytes.size() - 1 - index / 8] |= (value & 1) << (index % 8);
  }
}

std::array<u8, 16> with_crc(std::array<u8, 16> bytes) {
  bytes.back() = crc7(std::span(bytes).first(15)) << 1 | 1;
  return bytes;
}

/// The size is (C_SIZE + 1) << (C_SIZE_MULT + 2) blocks, with 12 bits for C_SIZE.
void put_standard_capacity(std::span<u8> csd, u32 sectors) {
  unsigned shift = 2;
  while (sectors >> shift > 4096) ++shift;
  const unsigned doubled = shift > 9 ? 1 : 0;            // Above 1 GiB, blocks are counted in 1024 bytes.
  put(csd, 83, 80, 9 + doubled);                         // READ_BL_LEN
  put(csd, 79, 79, 1);                                   // READ_BL_PARTIAL
  put(csd, 73, 62, std::max(sectors >> shift, 1U) - 1);  // C_SIZE
  put(csd, 49, 47, shift - 2 - doubled);                 // C_SIZE_MULT
  put(csd, 25, 22, 9 + doubled);                         // WRITE_BL_LEN
}

void put_high_capacity(std::span<u8> csd, u32 sectors) {
  put(csd, 127, 126, 1);                 // CSD_STRUCTURE
  put(csd, 83, 80, 9);                   // READ_BL_LEN
  put(csd, 69, 48, sectors / 1024 - 1);  // C_SIZE
  put(csd, 25, 22, 9);                   // WRITE_BL_LEN
}

}  // namespace

u8 crc7(std::span<const u8> bytes) {
  constexpr u8 polynomial = 0x09 << 1;  // x^7 + x^3 + 1, kept in the top seven bits.
  u8 crc = 0;
  for (const u8 byte : bytes) {
    crc ^= byte;
    for (int i = 0; i < 8; ++i) crc = (crc << 1) ^ (bit(crc, 7) ? polynomial : 0);
  }
  return crc >> 1;
}

std::array<u8, 16> card_identification() {
  std::array<u8, 16> cid{};
  std::ranges::copy(std::string_view("BSBEAMS"), cid.begin() + 1);  // OID and PNM
  put(cid, 63, 56, 0x10);                                           // PRV: 1.0
  put(cid, 55, 24, 1);                                              // PSN
  put(cid, 19, 8, 15 << 4 | 1);                                     // MDT: January 2015
  return with_crc(cid);
}

std::array<u8, 16> card_specific_data(u32 sectors) {
  std::array<u8, 16> csd{};
  put(csd, 119, 112, 0x0E);  // TAAC: 1 ms
  put(csd, 103, 96, 0x32);   // TRAN_SPEED: 25 MHz
  put(csd, 95, 84, 0x535);   // CCC: basic, read, write, erase, application and switch commands
  put(csd, 46, 46, 1);       // ERASE_BLK_EN
  put(csd, 45, 39, 127);     // SECTOR_SIZE
  put(csd, 28, 26, 2);       // R2W_FACTOR
  if (is_high_capacity(sectors)) {
    put_high_capacity(csd, sectors);
  } else {
    put_standard_capacity(csd, sectors);
  }
  return with_crc(csd);
}

std::array<u8, 8> card_configuration() {
  std::array<u8, 8> scr{};
  put(scr, 59, 56, 2);       // SD_SPEC: 2.00
  put(scr, 51, 48, 0b0101);  // SD_BUS_WIDTHS: one line or four
  return scr;
}

std::array<u8, 64> sd_status(unsigned bus_width) {
  std::array<u8, 64> status{};
  put(status, 511, 510, bus_width / 2);  // DAT_BUS_WIDTH
  put(status, 447, 440, 2);              // SPEED_CLASS: 4
  put(status, 431, 428, 9);              // AU_SIZE: 4 MiB
  return status;
}

std::array<u8, 64> switch_function_status(u32 request) {
  constexpr u32 keep_or_refuse = 0xF;
  std::array<u8, 64> status{};
  put(status, 511, 496, 100);  // Milliamperes.
  for (unsigned group = 0; group < 6; ++group) {
    const u32 supported = group == 0 ? 0b11 : 0b01;  // The first group offers high speed.
    const u32 wanted = bits(request, 4 * group + 3, 4 * group);
    const u32 chosen = wanted == keep_or_refuse ? 0 : wanted;
    put(status, 415 + 16 * group, 400 + 16 * group, supported);
    put(status, 379 + 4 * group, 376 + 4 * group, bit(supported, chosen) ? chosen : keep_or_refuse);
  }
  return status;
}

}  // namespace beamsim::sd
