#pragma once

#include <algorithm>

#include "tests/peripherals/stm32f4/chip_rig.hpp"

namespace beamsim::stm32f4::test {

constexpr u32 pixel_stream = stream(dma2, 5);
constexpr u32 pixel_setup = channel(6) | 3U << 16 | halfwords | minc | to_peripheral | tcie | mburst4;
constexpr unsigned line_irq = 50, pixel_irq = 68;
constexpr Cycle line_cycles = 5600, gate_opens = 1000;

/// A chip at the start of a line, with its timers and pins set up as a Bitbox kernel sets them.
struct Console : Rig {
  explicit Console(u32 pixel_cycles = 7, Stm32f4::Shortcuts shortcuts = Stm32f4::Shortcuts::on)
      : Rig(shortcuts) {
    colour.is_monitor = true;
    start_pll();
    set(ahb1enr, 0x00600011);
    set(apb1enr, 0x20000019);
    set(apb2enr, 1);
    set(gpioe + moder, 0x15555555);
    write(gpioa, {{pupdr, 0b0101}, {afrl, 0x20}, {bsrr, 1}, {moder, 0b1001}});
    write(tim5,
          {{cr1, arpe}, {dier, 1}, {arr, 2799}, {ccmr1, 0x6000}, {ccer, 0x30}, {ccr2, 224}, {cr2, 0x60}});
    write(tim5, {{ccr3, gate_opens / 2}, {ccmr2, 0x70}, {cnt, -10U}, {cr1, arpe | cen}});
    write(tim1, {{arr, pixel_cycles - 1}, {cr1, arpe}, {dier, ude}, {smcr, 5}});
    for (u32 i = 0; i < 1024; ++i) store(sram + 2 * i, i + 1, 2);
    run(20);
    line_start = now();
  }

  void arm(u32 count = 641, u32 setup = pixel_setup, u32 buffer = sram) {
    write(tim5 + sr, 0, 2);
    write(pixel_stream, {{0, setup}, {ndtr, count}, {par, gpioe + odr}, {m0ar, buffer}});
    set(pixel_stream + fcr, 4);
    write(tim1, {{dier, 0}, {egr, 1}, {dier, ude}});
    set(tim1 + cr1, cen, 2);
    set(pixel_stream, en);
    run(100);
  }
  void run_to(Cycle cycle_of_line) { run(line_start + cycle_of_line - now()); }
  Timed regular_line(u32 count, u32 period, Cycle first) const {
    Timed line;
    for (u32 i = 0; i < count; ++i) line.emplace_back(line_start + first + i * period, i + 1);
    return line;
  }

  u64 races() const {
    const auto& all = context.findings.all();
    const auto found = std::ranges::find(all, "pixel-race", &Finding::kind);
    return found == all.end() ? 0 : found->count;
  }

  Probe colour{chip.port(4), 0x7FFF};
  Probe sync{chip.port(0), 2};
  Cycle line_start = 0;
};

inline void start_sound(Rig& rig, u32 buffer, u32 samples, u32 reload) {
  rig.set(apb2enr, 1);  // Meant for GPIOA.
  rig.write(tim6, {{arr, reload}, {cr1, arpe}, {cr2, 0x20}, {cr1, arpe | cen}});
  rig.write(stream(dma1, 5),
            {{0, channel(7) | halfwords | minc | to_peripheral | htie | tcie | circ | mburst4},
             {ndtr, samples},
             {par, dac + 0x28},
             {m0ar, buffer}});
  rig.set(stream(dma1, 5), en);
  rig.write(dac, 0x00051005);
}

}  // namespace beamsim::stm32f4::test
