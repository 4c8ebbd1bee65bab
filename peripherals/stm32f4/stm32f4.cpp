#include "peripherals/stm32f4/stm32f4.hpp"

#include <bit>

#include "peripherals/core/archive.hpp"
#include "peripherals/stm32f4/gpio/pin_connector.hpp"
#include "peripherals/stm32f4/parts.hpp"

namespace beamsim::stm32f4 {
namespace {

/// An access to an APB has had its wait in `cross_bridge`.
u16 wait_for(Parts& parts, Bus bus) {
  return bus == Bus::ahb1 ? parts.dma2.ahb1().share(parts.context().now()) : 0;
}

/// An access where there is no device.
[[gnu::cold]] BusReply miss(Parts& parts, u32 address) {
  const std::optional<Bus> bus = PeripheralBus::bus_at(address);
  if (!bus) return {.error = true};
  parts.bus.report_unmodelled(nullptr, address);
  return {.wait = wait_for(parts, *bus)};
}

/// RCC has one for each bus, in the order of `Bus`.
constexpr AddressRange clock_enables{0x40023830, 0x18};

[[gnu::cold]] void write_clock_enables(Parts& parts, const Block& rcc, u32 address, unsigned size,
                                       u32 value) {
  const u32 before = parts.bus.peek(address).value_or(0);
  parts.bus.write(&rcc, address, size, value);
  const auto bus = static_cast<Bus>((address - clock_enables.base) / 4);
  parts.clock_starts.started(bus, parts.bus.peek(address).value_or(0) & ~before);
}

}  // namespace

Stm32f4::Stm32f4(const Description& description, Context& context, InterruptLines& interrupts,
                 SystemMemory& memory, double crystal_hz, Shortcuts shortcuts)
    : parts_(std::make_unique<Parts>(description, context, interrupts, memory, routes, crystal_hz,
                                     shortcuts == Shortcuts::on)) {
  parts_->request_reset = [this] { request_reset(); };
}

Stm32f4::~Stm32f4() = default;

BusReply Stm32f4::read(u32 address, unsigned size) {
  const Block* block = parts_->bus.find(address);
  if (block == nullptr) return miss(*parts_, address);
  begin_access(*block, address);
  const u16 wait = wait_for(*parts_, block->bus);
  return {parts_->bus.read(block, address, size), wait};
}

BusReply Stm32f4::write(u32 address, unsigned size, u32 value) {
  const Block* block = parts_->bus.find(address);
  if (block == nullptr) return miss(*parts_, address);
  begin_access(*block, address);
  const u16 wait = wait_for(*parts_, block->bus);
  if (clock_enables.holds(address)) {
    write_clock_enables(*parts_, *block, address, size, value);
    routes.clear();
  } else {
    parts_->bus.write(block, address, size, value);
  }
  return {.wait = wait};
}

/// Leaves a route for the next time, if it can.
void Stm32f4::begin_access(const Block& block, u32 address) {
  parts_->clock_starts.access(block, address);
  if (parts_->bus.is_plain(block, address) && !clock_enables.holds(address))
    routes.add(address, parts_->bus.route_to(block, address, &parts_->dma2.ahb1()));
}

AddressRange Stm32f4::bridged_registers() const { return PeripheralBus::apbs; }

unsigned Stm32f4::cross_bridge(u32 address) {
  const std::optional<Bus> bus = PeripheralBus::bus_at(address);
  if (!bus) return 0;
  if (const Block* block = parts_->bus.find(address)) parts_->clock_starts.access(*block, address);
  return parts_->dma2.ahb1().hold(parts_->context().now(), parts_->bus.divider(*bus));
}

bool Stm32f4::is_quiet_write(u32 address, u32 value) const {
  const Block* block = parts_->bus.find(address);
  return block != nullptr && block->clocked && block->device->is_quiet_write(address - block->base, value);
}

void Stm32f4::barrier() { parts_->clock_starts.clear(); }

/// A word without a register reads 0, as it does for the CPU, so that a debugger can show a whole block.
std::optional<u32> Stm32f4::peek(u32 address) const {
  return PeripheralBus::bus_at(address) ? std::optional(parts_->bus.peek(address).value_or(0)) : std::nullopt;
}

std::vector<PlacedDevice> Stm32f4::devices() const {
  std::vector<PlacedDevice> all;
  for (const Block& block : parts_->bus.blocks()) all.push_back({block.base, block.device});
  return all;
}

void Stm32f4::store_to_flash(u32 offset, unsigned size, u32 value) {
  parts_->flash.store_to_flash(offset, size, value);
}

std::optional<u32> Stm32f4::factory_word(u32 address) const { return parts_->factory_area.word(address); }
void Stm32f4::program_otp(u32 address, std::span<const u8> bytes) {
  parts_->factory_area.program(address, bytes);
}

bool Stm32f4::reaches_unmodelled(u32 address) {
  constexpr AddressRange banks{0x60000000, 0x40000000};
  constexpr AddressRange registers{0xA0000000, 0x1000};
  const Rcc& rcc = parts_->rcc;
  if (!(registers.holds(address) ? rcc.has_fsmc() : banks.holds(address) && rcc.fsmc_clocked())) return false;
  parts_->context().findings.note(
      "unmodelled", "the FSMC is not modelled: its registers and memories read 0 and ignore writes");
  return true;
}

std::vector<AnalogInput> Stm32f4::analog_inputs() const {
  std::vector<AnalogInput> inputs;
  for (const AnalogPins::Pin& pin : parts_->analog_pins.all())
    inputs.push_back({pin.port_index, pin.number, pin.millivolts, pin.measured});
  return inputs;
}

bool Stm32f4::set_voltage(unsigned port, unsigned pin, unsigned millivolts) {
  return parts_->analog_pins.set_voltage(port, pin, millivolts);
}

Port& Stm32f4::port(unsigned index) { return parts_->ports.at(index); }
u16 Stm32f4::output_pins(unsigned port) const { return parts_->ports.at(port).outputs(); }
void Stm32f4::connect_32khz_crystal() { parts_->rcc.has_32khz_crystal = true; }
void Stm32f4::listen_to_dac(AnalogListener& listener) { parts_->dac.value().listen(listener); }
UsbOtg& Stm32f4::otg_fs() { return parts_->otg_fs; }
UsbOtg& Stm32f4::otg_hs() { return parts_->otg_hs.value(); }
Sdio& Stm32f4::sdio() { return parts_->sdio; }
Usart& Stm32f4::usart(unsigned number) { return parts_->usarts.at(number); }

u16 Stm32f4::spi_output_pins(unsigned port) const {
  const auto gpio = parts_->ports.find(port);
  if (gpio == parts_->ports.end()) return 0;
  u16 pins = 0;
  for (const Parts::SpiWiring& wiring : parts_->spis) {
    for (const PinFunction& pin : wiring.outputs) {
      if (pin.port == &gpio->second && pin.selected()) pins |= 1U << pin.pin;
    }
  }
  return pins;
}

UsbSocket* Stm32f4::usb_socket(unsigned controller) {
  return &(controller == usb_otg_hs ? otg_hs() : otg_fs()).socket();
}

void Stm32f4::insert_card(sd::Card& card, const CardWiring& wiring) {
  if (wiring.controller == sdio_slot) return sdio().insert(&card);
  parts_->spis.at(wiring.controller - 1).spi->insert(card, *wiring.select_port, wiring.select_pin);
}

void Stm32f4::leave_out_card_slot() { sdio().leave_out_slot(); }

void Stm32f4::listen_to_serial(unsigned number, const std::function<void(u8)>& listener) {
  usart(number).on_transmit = listener;
}

Connector* Stm32f4::connect(Plug& plug) {
  connector_ = std::make_unique<PinConnector>(*parts_, plug);
  return connector_.get();
}

AddressRange Stm32f4::usb_registers(unsigned controller) const {
  return controller == usb_otg_hs ? Parts::otg_hs_registers : Parts::otg_fs_registers;
}

AddressRange Stm32f4::card_registers(unsigned controller) const {
  return controller == sdio_slot ? Parts::sdio_registers
                                 : AddressRange{parts_->spis.at(controller - 1).base, 0x400};
}

std::span<const unsigned> Stm32f4::sound_interrupts() const {
  static constexpr std::array dac_streams{16U, 17U};
  return dac_streams;
}

std::optional<unsigned> Stm32f4::timer_interrupt_behind(unsigned port, unsigned pin) const {
  const auto gpio = parts_->ports.find(port);
  if (gpio == parts_->ports.end()) return {};
  for (const auto& [number, wiring] : parts_->timers) {
    for (const auto& [output, function] : wiring.outputs) {
      if (function.port == &gpio->second && function.pin == pin && function.selected())
        return wiring.interrupt;
    }
  }
  return {};
}

std::optional<u32> Stm32f4::pixel_address(u32 item) const {
  using namespace dma;
  std::optional<u32> serial_pixel;
  for (const Device* controller : {&parts_->dma2, &parts_->dma1}) {
    for (unsigned stream = 0; stream < stream_count; ++stream) {
      const u32 control = controller->peek(SxCR.at(stream));
      if (SxCR["EN"].of(control) == 0 || SxCR["DIR"].of(control) == to_memory) continue;
      u32 from = controller->peek((SxCR["CT"].of(control) != 0 ? SxM1AR : SxM0AR).at(stream));
      u32 to = controller->peek(SxPAR.at(stream));
      // A copy reads through the peripheral port, and writes through the memory port.
      const bool copies = SxCR["DIR"].of(control) == memory_to_memory;
      if (copies) std::swap(from, to);
      const u32 step = copies ? SxCR["PINC"].of(control) << SxCR["MSIZE"].of(control)
                              : SxCR["MINC"].of(control) << SxCR["PSIZE"].of(control);
      const Block* target = parts_->bus.find(to);
      if (target == nullptr) continue;
      if (target->is_port) return from + item * step;
      // An SPI sends the highest bit of each byte or halfword first, and so a halfword's upper byte.
      if (target->device->name().starts_with("SPI") && step != 0 && !serial_pixel)
        serial_pixel = from + (item / 8 ^ (step - 1));
    }
  }
  return serial_pixel;
}

AddressRange Stm32f4::pixel_registers(unsigned port, u16 pins) const {
  using namespace dma;
  const AddressRange odr_and_bsrr{0x40020014 + 0x400 * port, 8};
  const bool is_serial = (pins & spi_output_pins(port)) != 0;
  for (const Device* controller : {&parts_->dma1, &parts_->dma2}) {
    for (unsigned stream = 0; stream < stream_count; ++stream) {
      for (const Register& address : {SxPAR, SxM0AR}) {
        const u32 target = controller->peek(address.at(stream));
        const Block* block = parts_->bus.find(target);
        const bool is_spi = block != nullptr && block->device->name().starts_with("SPI");
        // Firmware may take the pin from the SPI between lines, to make sure of black.
        if (odr_and_bsrr.holds(target) || (is_spi && (is_serial || std::has_single_bit(pins)))) return {};
      }
    }
  }
  return odr_and_bsrr;
}

void Stm32f4::observe_dma(DmaObserver& observer) {
  for (Dma* dma : {&parts_->dma1, &parts_->dma2}) dma->report_streams(observer);
  parts_->context().dma_observers.add(observer);
}

void Stm32f4::settle() {
  parts_->dma2.settle();
  parts_->dma1.settle();
  for (auto& [index, port] : parts_->ports) port.settle();
}

void Stm32f4::reset() {
  for (const Block& block : parts_->bus.blocks()) block.device->reset();
}

void Stm32f4::serialize(Archive& archive) {
  // How far a bulk transfer has been delivered depends on what has read the port. The state must not.
  if (!archive.loading()) settle();
  if (archive.loading()) {
    parts_->clock_starts.clear();
    routes.clear();
  }
  archive.section("chip", parts_->raised, parts_->bus);
  for (const Block& block : parts_->bus.blocks()) archive.section(block.device->name(), *block.device);
  archive.section("analog_pins", parts_->analog_pins);
  if (archive.loading()) parts_->route_pins(true);
}

}  // namespace beamsim::stm32f4
