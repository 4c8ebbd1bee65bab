#pragma once

#include <array>

#include "peripherals/core/register.hpp"

/// RM0090, section 31.9.
namespace beamsim::stm32f4::sdio {

inline constexpr Register POWER{"POWER", 0x00, "PWRCTRL:2"};
inline constexpr Register CLKCR{"CLKCR", 0x04, "CLKDIV:8 CLKEN PWRSAV BYPASS WIDBUS:2 NEGEDGE HWFC_EN"};
inline constexpr Register ARG{"ARG", 0x08, "CMDARG:32"};
inline constexpr Register CMD{
    "CMD", 0x0C, "CMDINDEX:6 WAITRESP:2 WAITINT WAITPEND CPSMEN SDIOSuspend ENCMDcompl nIEN ATACMD"};
inline constexpr Register RESPCMD{"RESPCMD", 0x10, "(RESPCMD:6)"};
inline constexpr Register RESP1{"RESP1", 0x14, "(CARDSTATUS1:32)"};
inline constexpr Register RESP2{"RESP2", 0x18, "(CARDSTATUS2:32)"};
inline constexpr Register RESP3{"RESP3", 0x1C, "(CARDSTATUS3:32)"};
inline constexpr Register RESP4{"RESP4", 0x20, "- (CARDSTATUS4:31)"};
inline constexpr Register DTIMER{"DTIMER", 0x24, "DATATIME:32"};
inline constexpr Register DLEN{"DLEN", 0x28, "DATALENGTH:25"};
inline constexpr Register DCTRL{"DCTRL", 0x2C,
                                "DTEN DTDIR DTMODE DMAEN DBLOCKSIZE:4 RWSTART RWSTOP RWMOD SDIOEN"};
inline constexpr Register DCOUNT{"DCOUNT", 0x30, "(DATACOUNT:25)"};
inline constexpr Register STA{
    "STA", 0x34,
    "(CCRCFAIL) (DCRCFAIL) (CTIMEOUT) (DTIMEOUT) (TXUNDERR) (RXOVERR) (CMDREND) (CMDSENT) (DATAEND) "
    "(STBITERR) (DBCKEND) (CMDACT) (TXACT) (RXACT) (TXFIFOHE) (RXFIFOHF) (TXFIFOF) (RXFIFOF) (TXFIFOE) "
    "(RXFIFOE) (TXDAVL) (RXDAVL) (SDIOIT) (CEATAEND)"};
inline constexpr Register ICR{
    "ICR", 0x38,
    "(CCRCFAILC) (DCRCFAILC) (CTIMEOUTC) (DTIMEOUTC) (TXUNDERRC) (RXOVERRC) (CMDRENDC) (CMDSENTC) (DATAENDC) "
    "(STBITERRC) (DBCKENDC) -:11 (SDIOITC) (CEATAENDC)"};
inline constexpr Register MASK{
    "MASK", 0x3C,
    "CCRCFAILIE DCRCFAILIE CTIMEOUTIE DTIMEOUTIE TXUNDERRIE RXOVERRIE CMDRENDIE CMDSENTIE DATAENDIE "
    "STBITERRIE DBCKENDIE CMDACTIE TXACTIE RXACTIE TXFIFOHEIE RXFIFOHFIE TXFIFOFIE RXFIFOFIE TXFIFOEIE "
    "RXFIFOEIE TXDAVLIE RXDAVLIE SDIOITIE CEATAENDIE"};
inline constexpr Register FIFOCNT{"FIFOCNT", 0x48, "(FIFOCOUNT:24)"};
/// Any of its 32 addresses reaches the head of the queue, so that LDM and STM work.
inline constexpr Register FIFO{"FIFOx", 0x80, "(FIFODATA:32)", 0, 32};

inline constexpr std::array registers{POWER,  CLKCR, ARG,   CMD,    RESPCMD, RESP1, RESP2, RESP3,   RESP4,
                                      DTIMER, DLEN,  DCTRL, DCOUNT, STA,     ICR,   MASK,  FIFOCNT, FIFO};

}  // namespace beamsim::stm32f4::sdio
