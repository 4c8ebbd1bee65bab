// Addresses, clock gates and interrupt numbers given here are the same throughout the family.
#include "peripherals/stm32f4/parts.hpp"

#include <charconv>

#include "base/text.hpp"

namespace beamsim::stm32f4 {

Parts::Parts(const Description& description, Context& context, InterruptLines& lines, SystemMemory& memory,
             RegisterRoutes& routes, double crystal_hz, bool in_bulk)
    : context_(context),
      lines_(lines),
      routes_(routes),
      bus(context),
      dma2(context, 2, memory, bus, in_bulk),
      dma1(context, 1, memory, bus, in_bulk),
      rcc(context, bus, description.clock_tree, crystal_hz, interrupt(5), reconfigure()),
      flash(context, memory, interrupt(4), reconfigure()),
      syscfg(context, memory, reconfigure()),
      exti(context, reconfigure()),
      pwr(context),
      crc(context),
      sdio(context, interrupt(49), [this] { return rcc.pll48_hz(); }),
      otg_fs(context, UsbOtg::Variant::fs, interrupt(67)),
      iwdg(context, reset_by(Rcc::Watchdog::independent)),
      wwdg(context, interrupt(0), reset_by(Rcc::Watchdog::window)),
      rtc(context, pwr, exti_line(17), exti_line(22)),
      adc_common(context),
      factory_area(description.outline.memory.flash.size) {
  add_common();
  add_ports(description.ports);
  for (const auto& block : description.timers) add_timer(block, in_bulk);
  for (const auto& block : description.timers) {
    for (unsigned input = 0; input < block.masters.size(); ++input) {
      const auto master = timers.find(block.masters[input]);
      if (master != timers.end())
        timers.at(block.number).timer->connect_trigger(input, *master->second.timer);
    }
  }

  for (const auto& block : description.usarts) {
    const auto usart = usarts.try_emplace(block.name.back() - '0', context, std::string(block.name),
                                          interrupt(block.interrupt), divider_at(block.base));
    add_serial(usart.first->second, block);
  }
  for (const auto& block : description.spis) {
    // An input that no pin is given to reads high.
    const auto miso = [inputs = pins(block.pins[SerialPort::data_in], block.function)] {
      return std::ranges::all_of(inputs, [](const PinFunction& input) {
        return !input.selected() || bit(input.port->levels(), input.pin);
      });
    };
    Spi& spi = spi_devices_.emplace_back(
        context, std::string(block.name), interrupt(block.interrupt), divider_at(block.base), miso,
        [this] { return rcc.i2s_hz(); }, in_bulk);
    add_serial(spi, block).bulk_target = &spi;
    spis.push_back({&spi, block.base, pins(block.pins[SerialPort::data_out], block.function)});
  }

  if (description.has_dac) add_dac(in_bulk);
  if (description.has_rng) bus.add(rng.emplace(context, rcc, interrupt(80)), 0x50060800, 6);
  if (description.has_otg_hs) {
    otg_hs.emplace(context, UsbOtg::Variant::hs, interrupt(77));
    bus.add(*otg_hs, otg_hs_registers.base, 29, otg_hs_registers.size).complete = true;
  }
  add_slow_devices(description);
  for (const auto& block : description.i2cs) add_i2c(description, block);
  for (unsigned index = 0; index < description.adc_pins.size(); ++index) add_adc(description, index);
  bus.add(adc_common, 0x40012300, {}, 0x100).complete = true;
  exti.on_event = [this](u32 events) {
    if (bit(events, 9) && dac) dac->external_trigger();
    for (Adc& adc : adc_devices_) {
      if (bit(events, 11)) adc.external_trigger(Adc::regular);
      if (bit(events, 15)) adc.external_trigger(Adc::injected);
    }
  };
  for (const auto& [name, base, size] : description.unmodelled) {
    for (u32 offset = 0; offset < size; offset += AccessWatch::block_size)
      bus.add_unmodelled(name, base + offset);
  }
  if (description.dma_pace_measured) dma2.check_pace();
  connect_requests(dma1, description.requests[0]);
  connect_requests(dma2, description.requests[1]);
  memory.before_watched_store = [this](unsigned stream, u32 address) {
    (stream < dma::stream_count ? dma1 : dma2).before_watched_store(stream % dma::stream_count, address);
  };
  memory.on_lock = [this](unsigned stream, unsigned cycles) {
    dma2.memory_locked(stream - dma::stream_count, cycles);
  };
}

void Parts::add_common() {
  // A system reset goes in this order: DMA stops, and the clocks are set before the parts that need them.
  dma_blocks_ = {{{&dma2, &bus.add(dma2, 0x40026400, 22)}, {&dma1, &bus.add(dma1, 0x40026000, 21)}}};
  bus.add(rcc, 0x40023800, {}).complete = true;
  bus.add(flash, 0x40023C00, {});
  bus.add(exti, 0x40013C00, {});
  bus.add(crc, 0x40023000, 12).bulk_target = &crc;
  // The USB cores lack only the registers of device mode, which has a note of its own.
  bus.add(otg_fs, otg_fs_registers.base, 7, otg_fs_registers.size).complete = true;
  add_apb(syscfg, 0x40013800);
  add_apb(pwr, 0x40007000);
  add_apb(sdio, sdio_registers.base);
  requests_["SDIO"] = &sdio.dma_request();

  constexpr std::array<u8, dma::stream_count> dma1_lines{11, 12, 13, 14, 15, 16, 17, 47};
  constexpr std::array<u8, dma::stream_count> dma2_lines{56, 57, 58, 59, 60, 68, 69, 70};
  for (unsigned stream = 0; stream < dma::stream_count; ++stream) {
    dma1.connect_interrupt(stream, interrupt(dma1_lines[stream]));
    dma2.connect_interrupt(stream, interrupt(dma2_lines[stream]));
  }
  constexpr std::array<u8, 23> exti_lines{6,  7,  8,  9,  10, 23, 23, 23, 23, 23, 40, 40,
                                          40, 40, 40, 40, 1,  41, 42, 62, 76, 2,  3};
  for (unsigned line = 0; line < exti_lines.size(); ++line) {
    exti.connect_interrupt(1U << line, interrupt(exti_lines[line]));
  }
}

void Parts::add_ports(std::string_view letters) {
  for (const char letter : letters) {
    const unsigned index = letter - 'A';
    Gpio& port = ports.try_emplace(index, context_, index).first->second;
    Block& block = bus.add(port, 0x40020000 + 0x400 * index, index);
    block.is_port = true;
    block.bulk_target = &port;
    port.is_dma_writing = [this] { return dma2.is_moving_items(); };
    port.on_sensed_outputs_changed = [this] { dma2.arbitrate(); };
    port.on_functions_changed = [this] { route_pins(false); };
    port.on_edge = [this, index](u16 changed, u16 levels) { on_edge(index, changed, levels); };
  }
}

void Parts::add_timer(const Description::TimerBlock& block, bool in_bulk) {
  Timer& timer =
      timer_devices_.emplace_back(context_, "TIM" + std::to_string(block.number), block.kind, in_bulk);
  const bool advanced = block.kind == Timer::Kind::advanced;
  TimerWiring& wiring =
      timers[block.number] = {&timer, &add_apb(timer, block.base), block.interrupts[advanced ? 1 : 0]};

  constexpr std::array<u32, 4> events{1U << Timer::brk, Counter::update, 1U << Timer::trig | 1U << Timer::com,
                                      Counter::any_match};
  for (unsigned line = 0; line < (advanced ? events.size() : 1); ++line) {
    timer.connect_interrupt(advanced ? events[line] : ~0U, interrupt(block.interrupts[line]));
  }
  for (unsigned output = 0; output < block.pins.size(); ++output) {
    for (const PinFunction& pin : pins(block.pins[output], block.function)) {
      wiring.outputs.emplace_back(output, pin);
      if (output < Timer::first_complement) wiring.inputs.emplace_back(output, pin);
    }
  }
  for (const PinFunction& pin : pins(block.etr_pins, block.function))
    wiring.inputs.emplace_back(Timer::etr, pin);
  timer.on_inputs_chosen = [this] { reconfigure()([] {}); };
  constexpr std::array names{"_UP", "_CH1", "_CH2", "_CH3", "_CH4", "_COM", "_TRIG"};
  for (unsigned event = 0; event < names.size(); ++event) {
    requests_[timer.name() + names[event]] = &timer.request(static_cast<Timer::Event>(event));
  }
}

void Parts::add_dac(bool in_bulk) {
  dac.emplace(context_, interrupt(54), in_bulk);
  add_apb(*dac, 0x40007400).bulk_target = &*dac;
  constexpr std::array<unsigned, 6> triggers{6, 8, 7, 5, 2, 4};
  for (unsigned input = 0; input < triggers.size(); ++input) {
    dac->connect_trigger(input, *timers.at(triggers[input]).timer);
  }
  analog_pins.dac = &*dac;
  requests_["DAC1"] = &dac->request(0);
  requests_["DAC2"] = &dac->request(1);
}

void Parts::add_slow_devices(const Description& description) {
  bus.add(iwdg, 0x40003000, {}).complete = true;
  const Block& window = add_apb(wwdg, 0x40002C00);
  bus.add(rtc, 0x40002800, {}).complete = true;
  if (description.has_backup_sram)
    bus.add(backup_sram.emplace(context_, pwr), 0x40024000, 18, BackupSram::size);
  rcc.may_write_backup_domain = [this] { return pwr.admits_backup_write(); };
  rcc.on_backup_domain_reset = [this] { rtc.reset_backup_domain(); };
  rcc.on_clocks_changed = [this, &window] {
    iwdg.schedule();
    wwdg.set_clock(window.clocked ? bus.divider(window.bus) : 0);
    rtc.set_clock(rcc.rtc_hz());
  };
}

void Parts::add_i2c(const Description& description, const Description::SerialBlock& block) {
  const std::string name(block.name);
  I2c& i2c = i2c_devices_.emplace_back(
      context_, name,
      I2c::Wiring{interrupt(block.interrupt), interrupt(block.interrupt + 1), divider_at(block.base),
                  dma_items_left(description, name + "_RX")});
  add_apb(i2c, block.base);
  i2c_pins_.push_back(
      {pins(block.pins[I2cLines::scl], block.function), pins(block.pins[I2cLines::sda], block.function)});
  requests_[name + "_RX"] = &i2c.request(I2c::receive_request);
  requests_[name + "_TX"] = &i2c.request(I2c::transmit_request);
}

void Parts::add_adc(const Description& description, unsigned index) {
  const u32 base = 0x40012000 + 0x100 * index;
  const std::string name = "ADC" + std::to_string(index + 1);
  std::vector<unsigned> channels;
  for (const PinFunction& pin : pins(description.adc_pins[index], 0)) {
    channels.push_back(analog_pins.add(*pin.port, pin.port->name().back() - 'A', pin.pin));
  }
  const auto measure = [this, &description, index, channels](unsigned channel) {
    if (channel < channels.size()) return analog_pins.measure(channels[channel]);
    return index == 0 ? measure_inside(description, channel) : 0;
  };
  Adc& adc = adc_devices_.emplace_back(
      context_, name, adc_common,
      Adc::Wiring{interrupt(18), divider_at(base), measure, dma_items_left(description, name)});
  bus.add(adc, base, 8 + index, 0x100).complete = true;
  requests_[name] = &adc.request();

  // In the order of EXTSEL and of JEXTSEL: a timer's number, then its channel or 0 for its trigger output.
  constexpr std::array<std::array<u8, Adc::exti_trigger>, Adc::group_count> triggers{
      {{11, 12, 13, 22, 23, 24, 20, 31, 30, 44, 51, 52, 53, 81, 80},
       {14, 10, 21, 20, 32, 34, 41, 42, 43, 40, 54, 50, 82, 83, 84}}};
  for (const Adc::Group group : {Adc::regular, Adc::injected}) {
    for (unsigned input = 0; input < Adc::exti_trigger; ++input) {
      const auto master = timers.find(triggers[group][input] / 10);
      const unsigned channel = triggers[group][input] % 10;
      if (master == timers.end()) continue;
      adc.connect_trigger(group, input, *master->second.timer,
                          channel != 0 ? std::optional(channel - 1) : std::nullopt);
    }
  }
}

/// ADC1's channels that have no pin.
u32 Parts::measure_inside(const Description& description, unsigned channel) const {
  using namespace analog;
  const bool shared = description.sensor_shares_vbat_channel;
  if (channel == 18 && adc_common.measures_battery()) return code_of(supply_millivolts / (shared ? 4 : 2));
  if (!adc_common.measures_sensors()) return 0;
  if (channel == 16 || (channel == 18 && shared)) return code_of(sensor_millivolts(room_celsius));
  return channel == 17 ? code_of(reference_millivolts) : 0;
}

Block& Parts::add_serial(SerialPort& port, const Description::SerialBlock& block) {
  SerialWiring& wiring = serial_wiring.emplace_back(SerialWiring{&port});
  std::ranges::transform(block.pins, wiring.routes.begin(),
                         [&](auto names) { return pins(names, block.function); });
  requests_[port.name() + "_RX"] = &port.request(SerialPort::receive_request);
  requests_[port.name() + "_TX"] = &port.request(SerialPort::transmit_request);
  return add_apb(port, block.base);
}

/// On an APB, a block's place is also its bit in RCC.
Block& Parts::add_apb(Device& device, u32 base) {
  Block& block = bus.add(device, base, base % 0x10000 / 0x400);
  block.complete = true;
  return block;
}

void Parts::connect_requests(Dma& dma, const Description::RequestMap& map) {
  for (unsigned channel = 0; channel < map.size(); ++channel) {
    for (unsigned stream = 0; stream < dma::stream_count; ++stream) {
      for (const std::string_view name : split(map[channel][stream], ' ')) {
        const auto request = requests_.find(name);
        if (request != requests_.end()) dma.connect_request(*request->second, stream, channel);
      }
    }
  }
}

std::vector<PinFunction> Parts::pins(std::string_view names, unsigned function) {
  std::vector<PinFunction> found;
  for (const std::string_view name : split(names, ' ')) {
    PinFunction pin{.function = static_cast<u8>(function)};
    const char* end = name.data() + name.size();
    const char* colon = std::from_chars(name.data() + 1, end, pin.pin).ptr;
    if (colon != end) std::from_chars(colon + 1, end, pin.function);
    const auto port = ports.find(name[0] - 'A');
    if (port == ports.end()) continue;
    pin.port = &port->second;
    found.push_back(pin);
  }
  return found;
}

Wire Parts::interrupt(unsigned irq) {
  const u32 source = 1U << sources_.at(irq);
  ++sources_[irq];
  return [this, irq, source](bool level) {
    const u32 sources = raised[irq];
    if (((sources & source) != 0) == level) return;
    raised[irq] = sources ^ source;
    if ((sources & ~source) == 0) lines_.set_line(irq, level);
  };
}

Wire Parts::exti_line(unsigned line) {
  return [this, line](bool level) { exti.edges(1U << line, level ? ~0U : 0); };
}

std::function<void()> Parts::reset_by(Rcc::Watchdog watchdog) {
  return [this, watchdog] {
    rcc.expect_reset_by(watchdog);
    request_reset();
  };
}

std::function<unsigned()> Parts::divider_at(u32 base) {
  return [this, its_bus = PeripheralBus::bus_at(base).value_or(Bus::ahb1)] { return bus.divider(its_bus); };
}

/// On the chip, a DMA controller tells a peripheral when a transfer is about to end.
std::function<u32()> Parts::dma_items_left(const Description& description, std::string_view request) {
  struct Place {
    const Device* controller;
    unsigned stream;
    unsigned channel;
  };
  std::vector<Place> places;
  for (const Dma* controller : {&dma1, &dma2}) {
    const Description::RequestMap& map = description.requests[controller == &dma1 ? 0 : 1];
    for (unsigned channel = 0; channel < map.size(); ++channel) {
      for (unsigned stream = 0; stream < dma::stream_count; ++stream) {
        if (map[channel][stream] == request) places.push_back({controller, stream, channel});
      }
    }
  }
  return [places]() -> u32 {
    for (const auto& [controller, stream, channel] : places) {
      const u32 control = controller->peek(dma::SxCR.at(stream));
      if (dma::SxCR["EN"].of(control) != 0 && dma::SxCR["CHSEL"].of(control) == channel)
        return controller->peek(dma::SxNDTR.at(stream));
    }
    return 0;
  };
}

Reconfigure Parts::reconfigure() {
  return [this](const std::function<void()>& change) {
    dma2.settle();
    dma1.settle();
    change();
    rewire();
  };
}

void Parts::rewire() {
  routes_.clear();
  flash.check_wait_states();
  for (const auto& [dma, block] : dma_blocks_) dma->set_clocked(block->clocked);
  route_pins(false);
  for (const auto& [number, wiring] : timers) {
    wiring.timer->set_clock(wiring.block->clocked ? rcc.timer_divider(wiring.block->bus) : 0);
  }
  for (Spi& spi : spi_devices_) spi.clock_changed();
  for (const auto& [dma, block] : dma_blocks_) dma->arbitrate();
}

}  // namespace beamsim::stm32f4
