#pragma once

#include <array>

#include "peripherals/core/register.hpp"

namespace beamsim::stm32f4::dma {

constexpr unsigned stream_count = 8;
constexpr u8 no_stream = stream_count;
constexpr u32 stream_stride = 0x18;

constexpr Register LISR{"LISR", 0x00,
                        "(FEIF0) - (DMEIF0) (TEIF0) (HTIF0) (TCIF0) "
                        "(FEIF1) - (DMEIF1) (TEIF1) (HTIF1) (TCIF1) -:4 "
                        "(FEIF2) - (DMEIF2) (TEIF2) (HTIF2) (TCIF2) "
                        "(FEIF3) - (DMEIF3) (TEIF3) (HTIF3) (TCIF3)"};
constexpr Register HISR{"HISR", 0x04,
                        "(FEIF4) - (DMEIF4) (TEIF4) (HTIF4) (TCIF4) "
                        "(FEIF5) - (DMEIF5) (TEIF5) (HTIF5) (TCIF5) -:4 "
                        "(FEIF6) - (DMEIF6) (TEIF6) (HTIF6) (TCIF6) "
                        "(FEIF7) - (DMEIF7) (TEIF7) (HTIF7) (TCIF7)"};
constexpr Register LIFCR{"LIFCR", 0x08,
                         "(CFEIF0) - (CDMEIF0) (CTEIF0) (CHTIF0) (CTCIF0) "
                         "(CFEIF1) - (CDMEIF1) (CTEIF1) (CHTIF1) (CTCIF1) -:4 "
                         "(CFEIF2) - (CDMEIF2) (CTEIF2) (CHTIF2) (CTCIF2) "
                         "(CFEIF3) - (CDMEIF3) (CTEIF3) (CHTIF3) (CTCIF3)"};
constexpr Register HIFCR{"HIFCR", 0x0C,
                         "(CFEIF4) - (CDMEIF4) (CTEIF4) (CHTIF4) (CTCIF4) "
                         "(CFEIF5) - (CDMEIF5) (CTEIF5) (CHTIF5) (CTCIF5) -:4 "
                         "(CFEIF6) - (CDMEIF6) (CTEIF6) (CHTIF6) (CTCIF6) "
                         "(CFEIF7) - (CDMEIF7) (CTEIF7) (CHTIF7) (CTCIF7)"};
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

/// The stream that has the register at `offset`. It means nothing for the flags, which streams share.
constexpr unsigned stream_at(u32 offset) { return (offset - SxCR.offset) / stream_stride; }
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
