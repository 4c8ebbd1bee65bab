#pragma once

#include <array>
#include <span>

#include "base/types.hpp"

/// The registers in which a card describes itself, most significant byte first, as they are sent. Their
/// layouts are in chapters 4 and 5 of the SD Physical Layer Specification, version 2.00.
namespace beamsim::sd {

/// Cards above 2 GiB are addressed by sector (SDHC); the others by byte.
constexpr bool is_high_capacity(u32 sectors) { return sectors > (1U << 22); }

std::array<u8, 16> card_identification();                ///< CID
std::array<u8, 16> card_specific_data(u32 sectors);      ///< CSD
std::array<u8, 8> card_configuration();                  ///< SCR
std::array<u8, 64> sd_status(unsigned bus_width);        ///< The reply to ACMD13.
std::array<u8, 64> switch_function_status(u32 request);  ///< The reply to CMD6.

u8 crc7(std::span<const u8> bytes);

}  // namespace beamsim::sd
