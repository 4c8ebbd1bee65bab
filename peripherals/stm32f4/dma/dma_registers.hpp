#pragma once

#include <array>

#include "peripherals/core/register.hpp"

namespace beamsim::stm32f4::dma {

constexpr unsigned stream_count = 8;
constexpr u8 no_stream = stream_count;
constexpr u32 stream_stride = 0x18;

constexpr Register LISR{"LISR", 0x00, "(S0:6) (S1:6) -:4 (S2:6) (S3:6)"};
constexpr Register HISR{"HISR", 0x04, "(S4:6) (S5:6) -:4 (S6:6) (S7:6)"};
constexpr Register LIFCR{"LIFCR", 0x08, LISR.layout};
constexpr Register HIFCR{"HIFCR", 0x0C, HISR.layout};
constexpr Register SxCR{
    "SxCR",
    0x10,
    "EN DMEIE TEIE HTIE TCIE PFCTRL DIR:2 CIRC PINC MINC PSIZE:2 MSIZE:2 PINCOS PL:2 DBM CT - "
    "PBURST:2 MBURST:2 CHSEL:3",
    0,
    stream_count,
    stream_stride};
constexpr Register SxNDTR{"SxNDTR", 0x14, "NDT:16", 0, stream_count, stream_stride};
constexpr Register SxPAR{"SxPAR", 0x18, "PA:32", 0, stream_count, stream_stride};
constexpr Register SxM0AR{"SxM0AR", 0x1C, "M0A:32", 0, stream_count, stream_stride};
constexpr Register SxM1AR{"SxM1AR", 0x20, "M1A:32", 0, stream_count, stream_stride};
constexpr Register SxFCR{"SxFCR", 0x24, "FTH:2 DMDIS (FS:3) - FEIE", 0x21, stream_count, stream_stride};
inline constexpr std::array register_list{LISR,   HISR,  LIFCR,  HIFCR,  SxCR,
                                          SxNDTR, SxPAR, SxM0AR, SxM1AR, SxFCR};

/// A stream's six bits of status.
constexpr Register flags{"", 0, "FEIF - DMEIF TEIF HTIF TCIF"};
constexpr u32 fifo_error = flags["FEIF"].mask();
constexpr u32 transfer_error = flags["TEIF"].mask();
constexpr u32 half_transfer = flags["HTIF"].mask();
constexpr u32 transfer_complete = flags["TCIF"].mask();
inline constexpr std::array<u8, stream_count> flags_shift{0, 6, 16, 22, 0, 6, 16, 22};

enum Direction : u8 { to_memory, to_peripheral, memory_to_memory };

}  // namespace beamsim::stm32f4::dma
