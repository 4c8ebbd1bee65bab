// These tables describe files that exist, so they never change, whatever is added to the machine.
#include "sim/session/state/positional_states.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/user_error.hpp"

namespace beamsim::state_format {
namespace {

/// Each list is in the order of the saved bytes. A name stands for 4 bytes unless it is followed by another
/// number, as in `CTRLA:2`, and `-` is padding. `A,B*8` is A and B in turn, eight times.
struct RegisterList {
  std::string_view sections;
  std::string_view registers;
};

// clang-format off
constexpr auto register_lists = std::to_array<RegisterList>({
    {"DMA2 DMA1", "LISR HISR LIFCR HIFCR SxCR,SxNDTR,SxPAR,SxM0AR,SxM1AR,SxFCR*8"},
    {"RCC",
     "CR PLLCFGR CFGR CIR AHB1RSTR AHB2RSTR AHB3RSTR APB1RSTR APB2RSTR AHB1ENR AHB2ENR AHB3ENR APB1ENR "
     "APB2ENR AHB1LPENR AHB2LPENR AHB3LPENR APB1LPENR APB2LPENR BDCR CSR SSCGR PLLI2SCFGR"},
    {"FLASH", "ACR KEYR SR CR OPTCR"},
    {"EXTI", "IMR EMR RTSR FTSR SWIER PR"},
    {"CRC", "DR IDR CR"},
    {"OTG_FS",
     "GOTGCTL GOTGINT GAHBCFG GUSBCFG GRSTCTL GINTSTS GINTMSK GRXSTSR GRXSTSP GRXFSIZ HNPTXFSIZ HNPTXSTS "
     "GCCFG CID HPTXFSIZ HCFG HFIR HFNUM HPTXSTS HAINT HAINTMSK HPRT HCCHARx,HCINTx,HCINTMSKx,HCTSIZx*8 "
     "PCGCCTL DFIFOx*8"},
    {"SYSCFG", "MEMRMP PMC EXTICR1 EXTICR2 EXTICR3 EXTICR4 CMPCR"},
    {"PWR", "CR CSR"},
    {"SDIO",
     "POWER CLKCR ARG CMD RESPCMD RESP1 RESP2 RESP3 RESP4 DTIMER DLEN DCTRL DCOUNT STA ICR MASK FIFOCNT "
     "FIFOx*32"},
    {"GPIOA GPIOB GPIOC GPIOD GPIOE GPIOF GPIOG GPIOH GPIOI",
     "MODER OTYPER OSPEEDR PUPDR IDR ODR BSRR AFRL AFRH"},
    {"TIM1 TIM8", "CR1 CR2 SMCR DIER SR EGR CCMR1 CCMR2 CCER CNT PSC ARR RCR CCR1 CCR2 CCR3 CCR4 BDTR"},
    {"TIM2 TIM3 TIM4 TIM5", "CR1 CR2 SMCR DIER SR EGR CCMR1 CCMR2 CCER CNT PSC ARR CCR1 CCR2 CCR3 CCR4"},
    {"TIM6 TIM7", "CR1 CR2 DIER SR EGR CNT PSC ARR"},
    {"TIM9 TIM12", "CR1 SMCR DIER SR EGR CCMR1 CCER CNT PSC ARR CCR1 CCR2"},
    {"TIM10 TIM11 TIM13 TIM14", "CR1 DIER SR EGR CCMR1 CCER CNT PSC ARR CCR1"},
    {"USART1 USART2 USART3 UART4 UART5 USART6", "SR DR BRR CR1 CR2 CR3 GTPR"},
    {"SPI1 SPI2 SPI3", "CR1 CR2 SR DR CRCPR I2SCFGR"},
    {"DAC", "CR SWTRIGR DHR12R1 DHR12L1 DHR8R1 DHR12R2 DHR12L2 DHR8R2 DHR12RD DHR12LD DHR8RD DOR1 DOR2 SR"},
    {"RNG", "CR SR DR"},
    {"OTG_HS",
     "GOTGCTL GOTGINT GAHBCFG GUSBCFG GRSTCTL GINTSTS GINTMSK GRXSTSR GRXSTSP GRXFSIZ HNPTXFSIZ HNPTXSTS "
     "GCCFG CID HPTXFSIZ HCFG HFIR HFNUM HPTXSTS HAINT HAINTMSK HPRT "
     "HCCHARx,HCSPLTx,HCINTx,HCINTMSKx,HCTSIZx,HCDMAx*12 PCGCCTL DFIFOx*12"},
    {"SAMD21.PM",
     "CTRL:1 SLEEP:1 -:2 CPUSEL:1 APBASEL:1 APBBSEL:1 APBCSEL:1 AHBMASK APBAMASK APBBMASK APBCMASK "
     "INTENCLR:1 INTENSET:1 INTFLAG:1 -:1 RCAUSE:1 -:3"},
    {"SAMD21.SYSCTRL",
     "INTENCLR INTENSET INTFLAG PCLKSR XOSC:2 -:2 XOSC32K:2 -:2 OSC32K OSCULP32K:1 -:3 OSC8M DFLLCTRL:2 "
     "-:2 DFLLVAL DFLLMUL DFLLSYNC:1 -:3 BOD33 VREG:2 -:2 VREF DPLLCTRLA:1 -:3 DPLLRATIO DPLLCTRLB "
     "DPLLSTATUS:1 -:3"},
    {"SAMD21.GCLK", "CTRL:1 STATUS:1 CLKCTRL:2 GENCTRL GENDIV"},
    {"SAMD21.WDT", "CTRL:1 CONFIG:1 EWCTRL:1 -:1 INTENCLR:1 INTENSET:1 INTFLAG:1 STATUS:1 CLEAR:1 -:3"},
    {"SAMD21.NVMCTRL",
     "CTRLA:2 -:2 CTRLB PARAM INTENCLR:1 -:3 INTENSET:1 -:3 INTFLAG:1 -:3 STATUS:2 -:2 ADDR LOCK:2 -:2"},
    {"SAMD21.PORT",
     "DIR DIRCLR DIRSET DIRTGL OUT OUTCLR OUTSET OUTTGL IN CTRL WRCONFIG PMUXx:1*16 PINCFGx:1*32"},
    {"SAMD21.DMAC", "-:2 QOSCTRL:1 -:1"},
    {"SAMD21.USB",
     "CTRLA:1 -:1 SYNCBUSY:1 QOSCTRL:1 CTRLB:2 HSOFC:1 -:1 STATUS:1 -:3 FNUM:2 -:2 INTENCLR:2 -:2 "
     "INTENSET:2 -:2 INTFLAG:2 -:2 PINTSMRY:2 -:2 DESCADD PADCAL:2 -:2 PCFGx:1,-:2,BINTERVALx:1,"
     "PSTATUSCLRx:1,PSTATUSSETx:1,PSTATUSx:1,PINTFLAGx:1,PINTENCLRx:1,PINTENSETx:1,-:2*8"},
    {"SAMD21.SBMATRIX", "PRASx,PRBSx*16 SFRx*16"},
    {"SAMD21.EVSYS", "CTRL:1 -:3 CHANNEL USER:2 -:2 CHSTATUS INTENCLR INTENSET INTFLAG"},
    {"SAMD21.DAC",
     "CTRLA:1 CTRLB:1 EVCTRL:1 -:1 INTENCLR:1 INTENSET:1 INTFLAG:1 STATUS:1 DATA:2 -:2 DATABUF:2 -:2"},
    {"SAMD21.SERCOM0 SAMD21.SERCOM1 SAMD21.SERCOM2 SAMD21.SERCOM3",
     "CTRLA CTRLB BAUD:2 -:2 INTENCLR:1 -:1 INTENSET:1 -:1 INTFLAG:1 -:1 STATUS:2 SYNCBUSY ADDR DATA "
     "DBGCTRL:1 -:3"},
    {"SAMD21.TCC0",
     "CTRLA CTRLBCLR:1 CTRLBSET:1 -:2 SYNCBUSY FCTRLA FCTRLB WEXCTRL DRVCTRL -:2 DBGCTRL:1 -:1 EVCTRL "
     "INTENCLR INTENSET INTFLAG STATUS COUNT PATT:2 -:2 WAVE PER CCx*4 PERB CCBx*4"},
    {"SAMD21.TCC1 SAMD21.TCC2",
     "CTRLA CTRLBCLR:1 CTRLBSET:1 -:2 SYNCBUSY FCTRLA FCTRLB WEXCTRL DRVCTRL -:2 DBGCTRL:1 -:1 EVCTRL "
     "INTENCLR INTENSET INTFLAG STATUS COUNT PATT:2 -:2 WAVE PER CCx*2 PERB CCBx*2"},
    {"SAMD21.TC3 SAMD21.TC4 SAMD21.TC5",
     "CTRLA:2 READREQ:2 CTRLBCLR:1 CTRLBSET:1 CTRLC:1 -:1 DBGCTRL:1 -:1 EVCTRL:2 INTENCLR:1 INTENSET:1 "
     "INTFLAG:1 STATUS:1 COUNT PER:1 -:3 CCx*2"},
});

constexpr std::string_view armv7m_scb_registers =
    "CPUID ICSR VTOR AIRCR SCR CCR SHPRx*3 SHCSR CFSR HFSR DFSR MMFAR BFAR AFSR CPACR DHCSR DEMCR STIR "
    "FPCCR FPCAR FPDSCR MVFR0 MVFR1";
constexpr std::string_view armv6m_scb_registers =
    "CPUID ICSR VTOR AIRCR SCR CCR SHPR2 SHPR3 DFSR DHCSR DEMCR";
constexpr std::string_view systick_registers = "CTRL LOAD VAL CALIB";
constexpr std::string_view dwt_registers = "CTRL CYCCNT LAR";

// `A,B.x,y` stands for the events A.x, A.y, B.x and B.y, and `*12` for twelve of one name.
constexpr std::string_view stm32f405_events =
    "SysTick.zero bus.lost_access DMA2,DMA1.completion RCC.HSIRDY,HSERDY,PLLRDY,PLLI2SRDY,LSIRDY "
    "FLASH.finished SDIO.command,data OTG_FS.connect,enable,transaction,frame "
    "TIM1,TIM2,TIM3,TIM4,TIM5,TIM6,TIM7,TIM8,TIM9,TIM10,TIM11,TIM12,TIM13,TIM14.ordinary,quiet "
    "USART1,USART2,USART3,UART4,UART5,USART6,SPI1,SPI2,SPI3.sent RNG.generated "
    "OTG_HS.connect,enable,transaction,frame";
constexpr std::string_view stm32f401_events =
    "SysTick.zero bus.lost_access DMA2,DMA1.completion RCC.HSIRDY,HSERDY,PLLRDY,PLLI2SRDY,LSIRDY "
    "FLASH.finished SDIO.command,data OTG_FS.connect,enable,transaction,frame "
    "TIM1,TIM2,TIM3,TIM4,TIM5,TIM9,TIM10,TIM11.ordinary,quiet USART1,USART2,USART6,SPI1,SPI2,SPI3.sent";
constexpr std::string_view samd21_events =
    "SysTick.zero bus.lost_access SYSCTRL.locked WDT.timeout NVMCTRL.finished EVSYS.arrival*12 "
    "USB.plugged_in,signal_ended,frame_began,bus_free SERCOM0,SERCOM1,SERCOM2,SERCOM3.shifted "
    "TCC0,TCC1,TCC2,TC3,TC4,TC5.ordinary,quiet";
// clang-format on

struct PositionalBoard {
  std::string_view name;
  std::string_view chip_events;
  std::string_view board_events;
};
constexpr std::array<PositionalBoard, 4> boards{{{"bitbox", stm32f405_events, ""},
                                                 {"rev1", stm32f405_events, "snes_pad.output"},
                                                 {"micro", stm32f401_events, ""},
                                                 {"usvc", samd21_events, ""}}};

/// Removes `separator` and the number after it from the end of `text`.
unsigned take_suffix(std::string_view& text, char separator, unsigned otherwise) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return otherwise;
  const unsigned number = std::stoul(std::string(text.substr(at + 1)));
  text = text.substr(0, at);
  return number;
}

/// Goes through one section from its start, moving values out of it to sections of their own.
class Splitter {
 public:
  Splitter(Sections& sections, std::string_view name)
      : sections_(sections), name_(name), bytes_(find(sections, name).bytes), unread_(bytes_) {}

  size_t unread() const { return unread_.size(); }
  void keep(size_t size) { kept_ += take(unread_, size); }
  void finish() { bytes_of(name_) = kept_ + std::string(unread_); }

  void move_registers(std::string_view device, std::string_view list) {
    for (std::string_view group : split(list, ' ')) {
      for (unsigned copies = take_suffix(group, '*', 1); copies > 0; --copies) {
        for (std::string_view name : split(group, ',')) {
          const std::string_view value = take(unread_, take_suffix(name, ':', sizeof(u32)));
          if (name != "-") bytes_of(fmt::format("{}.{}", device, name)) += value;
        }
      }
    }
  }

  void move_event(std::string_view name) {
    bytes_of("events." + std::string(name)) += take(unread_, event_size);
  }

  void move_events(std::string_view list) {
    for (std::string_view group : split(list, ' ')) {
      const std::vector<std::string_view> owners = split(group.substr(0, group.find('.')), ',');
      std::string_view events = group.substr(group.find('.') + 1);
      const unsigned copies = take_suffix(events, '*', 1);
      for (const std::string_view owner : owners) {
        for (const std::string_view event : split(events, ',')) {
          for (unsigned copy = 0; copy < copies; ++copy) move_event(fmt::format("{}.{}", owner, event));
        }
      }
    }
  }

  static constexpr size_t event_size = 9;

 private:
  std::string& bytes_of(std::string_view name) {
    const auto found = std::ranges::find(sections_, name, &Section::name);
    return found != sections_.end() ? found->bytes
                                    : sections_.emplace_back(Section{std::string(name), 1}).bytes;
  }

  Sections& sections_;
  std::string_view name_;
  std::string bytes_;
  std::string_view unread_;
  std::string kept_;
};

void name_registers(Sections& sections) {
  for (const RegisterList& list : register_lists) {
    for (const std::string_view name : split(list.sections, ' ')) {
      if (find_optional(sections, name) == nullptr) continue;
      Splitter device(sections, name);
      device.move_registers(name.substr(name.find('.') + 1), list.registers);
      device.finish();
    }
  }
}

/// The core's devices share a section, in which each one's registers come before the rest of its state.
void name_core_registers(Sections& sections, std::string_view scb_registers) {
  constexpr size_t nvic_size = 1610;
  Splitter core(sections, "core_peripherals");
  core.keep(nvic_size);
  core.move_registers("SCB", scb_registers);
  core.keep(sizeof(bool));
  core.move_registers("SysTick", systick_registers);
  core.keep(sizeof(Cycle));
  core.move_registers("DWT", dwt_registers);
  core.finish();
}

void name_events(Sections& sections, const PositionalBoard& board) {
  constexpr size_t clock_size = 24;
  Splitter time(sections, "time");
  time.keep(sizeof(Cycle));
  time.move_events(board.chip_events);
  time.move_events(board.board_events);
  time.move_events("input.moment");
  if (find_optional(sections, "extension") != nullptr) {
    // How many serial ports have events for their pins depends on the extension's module.
    while (time.unread() > clock_size + 2 * Splitter::event_size) time.move_events("extension.serial_pins");
    time.move_events("extension.power,clock");
  }
  time.finish();
}

}  // namespace

void name_positional_parts(Sections& sections) {
  const std::string index = find(sections, "board").bytes;
  if (index.size() != 1 || static_cast<u8>(index[0]) >= boards.size())
    throw UserError("the state is damaged: it is for no known board");
  const PositionalBoard& board = boards[static_cast<u8>(index[0])];
  std::string name(board.name);
  std::ranges::find(sections, "board", &Section::name)->bytes = save_state(name);

  name_registers(sections);
  name_core_registers(sections, name == "usvc" ? armv6m_scb_registers : armv7m_scb_registers);
  name_events(sections, board);
}

}  // namespace beamsim::state_format
