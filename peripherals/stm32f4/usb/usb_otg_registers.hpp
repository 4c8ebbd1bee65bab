#pragma once

#include "peripherals/core/register.hpp"

/// The global and host-mode registers of the OTG cores (RM0090, chapters 34 and 35). Where the two cores
/// differ, this is OTG_HS.
namespace beamsim::stm32f4::otg {

constexpr u32 max_channels = 12;
constexpr u32 channel_stride = 0x20;

constexpr Register GOTGCTL{
    "GOTGCTL", 0x000, "(SRQSCS) SRQ -:6 (HNGSCS) HNPRQ HSHNPEN DHNPEN -:4 (CIDSTS) (DBCT) (ASVLD) (BSVLD)",
    0x00010000};
constexpr Register GOTGINT{"GOTGINT", 0x004,
                           "-:2 (SEDET) -:5 (SRSSCHG) (HNSSCHG) -:7 (HNGDET) (ADTOCHG) (DBCDNE)"};
constexpr Register GAHBCFG{"GAHBCFG", 0x008, "GINTMSK HBSTLEN:4 DMAEN - TXFELVL PTXFELVL"};
constexpr Register GUSBCFG{
    "GUSBCFG", 0x00c, "TOCAL:3 -:3 PHYSEL - SRPCAP HNPCAP TRDT:4 - PHYLPCS - ULPI:9 -:3 FHMOD FDMOD CTXPKT",
    0x00001400};
constexpr Register GRSTCTL{"GRSTCTL", 0x010,
                           "(CSRST) (HSRST) (FCRST) - (RXFFLSH) (TXFFLSH) TXFNUM:5 -:19 (DMAREQ) (AHBIDL)",
                           0x80000000};
constexpr Register GINTSTS{
    "GINTSTS", 0x014,
    "(CMOD) (MMIS) (OTGINT) (SOF) (RXFLVL) (NPTXFE) -:15 (IPXFR) -:2 (HPRTINT) (HCINT) "
    "(PTXFE) - (CIDSCHG) (DISCINT) (SRQINT) (WKUPINT)"};
constexpr Register GINTMSK{
    "GINTMSK", 0x018,
    "- MMISM OTGINT SOFM RXFLVLM NPTXFEM DEVICE:15 IPXFRM FSUSPM - PRTIM HCIM PTXFEM - "
    "CIDSCHGM DISCINT SRQIM WUIM"};
constexpr Register GRXSTSR{"GRXSTSR", 0x01c, "(CHNUM:4) (BCNT:11) (DPID:2) (PKTSTS:4)"};
constexpr Register GRXSTSP{"GRXSTSP", 0x020, GRXSTSR.layout};
constexpr Register GRXFSIZ{"GRXFSIZ", 0x024, "RXFD:16", 0x00000200};
constexpr Register HNPTXFSIZ{"HNPTXFSIZ", 0x028, "NPTXFSA:16 NPTXFD:16", 0x02000200};
constexpr Register HNPTXSTS{"HNPTXSTS", 0x02c, "(NPTXFSAV:16) (NPTQXSAV:8) (TERMINATE) (TOKEN:2) (CHNUM:4)"};
constexpr Register GCCFG{"GCCFG", 0x038, "-:16 PWRDWN I2CPADEN VBUSASEN VBUSBSEN SOFOUTEN NOVBUSSENS"};
constexpr Register CID{"CID", 0x03c, "PRODUCT_ID:32", 0x00001100};
constexpr Register HPTXFSIZ{"HPTXFSIZ", 0x100, "PTXSA:16 PTXFD:16", 0x02000600};

constexpr Register HCFG{"HCFG", 0x400, "FSLSPCS:2 FSLSS"};
constexpr Register HFIR{"HFIR", 0x404, "FRIVL:16", 0x0000ea60};
constexpr Register HFNUM{"HFNUM", 0x408, "(FRNUM:16) (FTREM:16)", 0x00003fff};
constexpr Register HPTXSTS{"HPTXSTS", 0x410, "(PTXFSAVL:16) (PTXQSAV:8) (TERMINATE) (TOKEN:2) (CHNUM:4)"};
constexpr Register HAINT{"HAINT", 0x414, "(HAINT:16)"};
constexpr Register HAINTMSK{"HAINTMSK", 0x418, "HAINTM:16"};
constexpr Register HPRT{
    "HPRT", 0x440,
    "(PCSTS) (PCDET) (PENA) (PENCHNG) (POCA) (POCCHNG) PRES (PSUSP) PRST - (PLSTS:2) PPWR "
    "PTCTL:4 (PSPD:2)"};

constexpr Register channel_register(std::string_view name, u32 offset, std::string_view layout) {
  return {name, offset, layout, 0, max_channels, channel_stride};
}
constexpr Register HCCHAR = channel_register(
    "HCCHARx", 0x500, "MPSIZ:11 EPNUM:4 EPDIR - LSDEV EPTYP:2 MCNT:2 DAD:7 ODDFRM (CHDIS) (CHENA)");
constexpr Register HCSPLT =
    channel_register("HCSPLTx", 0x504, "PRTADDR:7 HUBADDR:7 XACTPOS:2 COMPLSPLT -:14 SPLITEN");
constexpr Register HCINT = channel_register(
    "HCINTx", 0x508, "(XFRC) (CHH) (AHBERR) (STALL) (NAK) (ACK) (NYET) (TXERR) (BBERR) (FRMOR) (DTERR)");
constexpr Register HCINTMSK = channel_register(
    "HCINTMSKx", 0x50c, "XFRCM CHHM AHBERRM STALLM NAKM ACKM NYETM TXERRM BBERRM FRMORM DTERRM");
constexpr Register HCTSIZ = channel_register("HCTSIZx", 0x510, "XFRSIZ:19 PKTCNT:10 DPID:2 DOPING");
constexpr Register HCDMA = channel_register("HCDMAx", 0x514, "DMAADDR:32");

constexpr Register PCGCCTL{"PCGCCTL", 0xe00, "STPPCLK GATEHCLK -:2 (PHYSUSP)"};
/// The first word of each channel's window. A write feeds a transmit FIFO, and a read pops the receive FIFO.
constexpr Register DFIFO{"DFIFOx", 0x1000, "(DATA:32)", 0, max_channels, 0x1000};

enum class PhyClock : u32 { mhz48 = 1, mhz6 = 2 };                        // HCFG.FSLSPCS
enum class EndpointType : u32 { control, isochronous, bulk, interrupt };  // HCCHAR.EPTYP
enum class Pid : u32 { data0 = 0, data1 = 2, setup = 3 };                 // HCTSIZ.DPID, GRXSTSR.DPID
enum class PacketStatus : u32 { data = 2, complete = 3, toggle_error = 5, halted = 7 };  // GRXSTSR.PKTSTS

/// `value` in the place of `field`.
template <class Value>
constexpr u32 place(const Field& field, Value value) {
  return (static_cast<u32>(value) << field.low) & field.mask();
}

}  // namespace beamsim::stm32f4::otg
