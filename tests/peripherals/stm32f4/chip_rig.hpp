#pragma once

#include <set>

#include "peripherals/stm32f4/stm32f405.hpp"
#include "tests/peripherals/chip_surroundings.hpp"

/// A chip with a test in the CPU's place. Addresses and bits are spelt out from RM0090, not taken from the
/// model.
namespace beamsim::stm32f4::test {

using namespace beamsim::test;

constexpr u32 ccm = 0x10000000;
constexpr u32 rcc = 0x40023800, pllcfgr = rcc + 4, cfgr = rcc + 8, ahb1enr = rcc + 0x30, ahb2enr = rcc + 0x34,
              apb1enr = rcc + 0x40, apb2enr = rcc + 0x44;
constexpr u32 syscfg = 0x40013800, exti = 0x40013C00, spi1 = 0x40013000;
constexpr u32 gpioa = 0x40020000, gpiob = 0x40020400, gpioe = 0x40021000;
constexpr u32 moder = 0, otyper = 4, pupdr = 0xC, idr = 0x10, odr = 0x14, bsrr = 0x18, afrl = 0x20,
              afrh = 0x24;
constexpr u32 tim1 = 0x40010000, tim2 = 0x40000000, tim3 = 0x40000400, tim4 = 0x40000800, tim5 = 0x40000C00,
              tim6 = 0x40001000, tim8 = 0x40010400, tim10 = 0x40014400;
constexpr u32 cr1 = 0, cr2 = 4, smcr = 8, dier = 0xC, sr = 0x10, egr = 0x14, ccmr1 = 0x18, ccmr2 = 0x1C,
              ccer = 0x20, cnt = 0x24, psc = 0x28, arr = 0x2C, rcr = 0x30, ccr1 = 0x34, ccr2 = 0x38,
              ccr3 = 0x3C, bdtr = 0x44;
constexpr u32 cen = 1, arpe = 0x80, ude = 0x100;
constexpr u32 dma1 = 0x40026000, dma2 = 0x40026400, lisr = 0, hisr = 4, lifcr = 8, hifcr = 0xC;
constexpr u32 ndtr = 4, par = 8, m0ar = 0xC, m1ar = 0x10, fcr = 0x14;
constexpr u32 en = 1, htie = 8, tcie = 0x10, pfctrl = 0x20, to_peripheral = 0x40, copy = 0x80, circ = 0x100,
              pinc = 0x200, minc = 0x400, dbm = 1U << 18, mburst4 = 1U << 23, halfwords = 0x2800,
              words = 0x5000;
constexpr u32 htif5 = 0x400, tcif5 = 0x800;
constexpr u32 dac = 0x40007400;

constexpr u32 stream(u32 controller, unsigned number) { return controller + 0x10 + 0x18 * number; }
constexpr u32 channel(unsigned number) { return number << 25; }

struct Rig : Surroundings {
  explicit Rig(Stm32f4::Shortcuts shortcuts = Stm32f4::Shortcuts::on, const Description& model = stm32f405())
      : Surroundings(0x100000, 4095), chip(model, context, *this, memory, 8e6, shortcuts) {
    attach(chip, &model == &stm32f405());
  }

  using Surroundings::write;
  void write(u32 base, std::initializer_list<std::pair<u32, u32>> values) {
    for (const auto& [offset, value] : values) write(base + offset, value);
  }
  void set(u32 address, u32 mask, unsigned size = 4) { write(address, read(address, size) | mask, size); }
  void store(u32 address, u32 value, unsigned size) {
    memory.dma_write(address, {reinterpret_cast<const u8*>(&value), size});
  }
  void clock_everything() {
    for (const u32 enable : {ahb1enr, ahb2enr, apb1enr, apb2enr}) write(enable, ~0U);
  }
  /// The Bitbox's prescalers: APB1 at a quarter of the CPU's clock and APB2 at half.
  void start_pll(u32 m = 8, u32 n = 336, u32 p = 2, u32 q = 7) {
    set(rcc, 1U << 16);
    write(0x40023C00, 5);  // FLASH.ACR: the wait states.
    write(cfgr, 0x9400);
    write(pllcfgr, m | n << 6 | (p / 2 - 1) << 16 | 1U << 22 | q << 24);
    set(rcc, 1U << 24);
    set(cfgr, 2);
    run(40000 - now() % 16);
  }

  Stm32f4 chip;
};

}  // namespace beamsim::stm32f4::test
