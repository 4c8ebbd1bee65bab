#pragma once

#include <array>

#include "peripherals/samd21/peripheral.hpp"

/// The USB controller's registers as a host has them.
namespace beamsim::samd21::usb {

constexpr unsigned pipe_count = 8;

constexpr Register CTRLA = register8("CTRLA", 0x00, "(SWRST) ENABLE RUNSTDBY -:4 MODE");
constexpr Register SYNCBUSY = register8("SYNCBUSY", 0x02, "(SWRST) (ENABLE)");
constexpr Register QOSCTRL = register8("QOSCTRL", 0x03, "CQOS:2 DQOS:2", 0x05);
constexpr Register CTRLB =
    register16("CTRLB", 0x08, "- (RESUME) SPDCONF:2 - TSTJ TSTK - SOFE (BUSRESET) VBUSOK (L1RESUME)");
constexpr Register HSOFC = register8("HSOFC", 0x0a, "FLENC:4 -:3 FLENCE");
constexpr Register STATUS = register8("STATUS", 0x0c, "-:2 (SPEED:2) -:2 (LINESTATE:2)");
constexpr Register FNUM = register16("FNUM", 0x10, "-:3 (FNUM:11)");
constexpr auto interrupts =
    interrupt_registers(0x14, 4, 2, "-:2 (HSOF) (RST) (WAKEUP) (DNRSM) (UPRSM) (RAMACER) (DCONN) (DDISC)");
constexpr Register INTFLAG = interrupts.flags;
constexpr Register PINTSMRY = register16("PINTSMRY", 0x20, "(EPINT:8)");
constexpr Register DESCADD{"DESCADD", 0x24, "DESCADD:32"};
constexpr Register PADCAL = register16("PADCAL", 0x28, "TRANSP:5 - TRANSN:5 - TRIM:3");

constexpr Register pipe_register(std::string_view name, u32 offset, std::string_view layout) {
  return register8(name, offset, layout, 0, pipe_count, 0x20);
}
constexpr std::string_view pipe_status = "(DTGL) - (CURBK) - (PFREEZE) - (BK0RDY) (BK1RDY)";
constexpr std::string_view pipe_flags = "(TRCPT0) (TRCPT1) (TRFAIL) (PERR) (TXSTP) (STALL)";
constexpr Register PCFG = pipe_register("PCFGx", 0x100, "PTOKEN:2 BK PTYPE:3");
constexpr Register BINTERVAL = pipe_register("BINTERVALx", 0x103, "BINTERVAL:8");
constexpr Register PSTATUSCLR = pipe_register("PSTATUSCLRx", 0x104, pipe_status);
constexpr Register PSTATUSSET = pipe_register("PSTATUSSETx", 0x105, pipe_status);
constexpr Register PSTATUS = pipe_register("PSTATUSx", 0x106, pipe_status);
constexpr Register PINTFLAG = pipe_register("PINTFLAGx", 0x107, pipe_flags);
constexpr Register PINTENCLR = pipe_register("PINTENCLRx", 0x108, pipe_flags);
constexpr Register PINTENSET = pipe_register("PINTENSETx", 0x109, pipe_flags);

inline constexpr std::array registers{
    CTRLA,          SYNCBUSY, QOSCTRL,  CTRLB,     HSOFC,    STATUS, FNUM,      interrupts.clear,
    interrupts.set, INTFLAG,  PINTSMRY, DESCADD,   PADCAL,   PCFG,   BINTERVAL, PSTATUSCLR,
    PSTATUSSET,     PSTATUS,  PINTFLAG, PINTENCLR, PINTENSET};

enum PipeType : u8 { disabled, control, isochronous, bulk, interrupt };
enum PipeToken : u8 { setup_token, in_token, out_token };

// A bank's descriptor in SRAM. Each pipe has two.
constexpr u32 descriptor_size = 16;
constexpr Register ADDR{"ADDR", 0x00, "ADDR:32"};
constexpr Register PCKSIZE{"PCKSIZE", 0x04, "BYTE_COUNT:14 MULTI_PACKET_SIZE:14 SIZE:3 AUTO_ZLP"};
constexpr Register STATUS_BK = register8("STATUS_BK", 0x0a, "CRCERR ERRORFLOW");
constexpr Register CTRL_PIPE = register16("CTRL_PIPE", 0x0c, "PDADDR:7 - PEPNUM:4 PERMAX:4");
constexpr Register STATUS_PIPE =
    register16("STATUS_PIPE", 0x0e, "DTGLER DAPIDER PIDER TOUTER CRC16ER ERCNT:3");

}  // namespace beamsim::samd21::usb
