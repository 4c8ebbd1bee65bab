#include "peripherals/stm32f4/gpio/gpio.hpp"

#include <cstring>

#include "base/set_bits.hpp"
#include "peripherals/core/archive.hpp"
#include "peripherals/stm32f4/dma/dma_request.hpp"
#include "peripherals/stm32f4/system/peripheral_bus.hpp"

namespace beamsim::stm32f4 {
namespace {

constexpr Register MODER{"MODER", 0x00,
                         "MODER0:2 MODER1:2 MODER2:2 MODER3:2 MODER4:2 MODER5:2 MODER6:2 MODER7:2 MODER8:2 "
                         "MODER9:2 MODER10:2 MODER11:2 MODER12:2 MODER13:2 MODER14:2 MODER15:2"};
constexpr Register OTYPER{"OTYPER", 0x04, "OT:16"};
constexpr Register OSPEEDR{
    "OSPEEDR", 0x08,
    "OSPEEDR0:2 OSPEEDR1:2 OSPEEDR2:2 OSPEEDR3:2 OSPEEDR4:2 OSPEEDR5:2 OSPEEDR6:2 OSPEEDR7:2 OSPEEDR8:2 "
    "OSPEEDR9:2 OSPEEDR10:2 OSPEEDR11:2 OSPEEDR12:2 OSPEEDR13:2 OSPEEDR14:2 OSPEEDR15:2"};
constexpr Register PUPDR{"PUPDR", 0x0C,
                         "PUPDR0:2 PUPDR1:2 PUPDR2:2 PUPDR3:2 PUPDR4:2 PUPDR5:2 PUPDR6:2 PUPDR7:2 PUPDR8:2 "
                         "PUPDR9:2 PUPDR10:2 PUPDR11:2 PUPDR12:2 PUPDR13:2 PUPDR14:2 PUPDR15:2"};
constexpr Register IDR{"IDR", 0x10, "(IDR:16)"};
constexpr Register ODR{"ODR", 0x14, "ODR:16"};
constexpr Register BSRR{"BSRR", 0x18, "(BS:16) (BR:16)"};
constexpr Register AFRL{"AFRL", 0x20, "AFRL0:4 AFRL1:4 AFRL2:4 AFRL3:4 AFRL4:4 AFRL5:4 AFRL6:4 AFRL7:4"};
constexpr Register AFRH{"AFRH", 0x24,
                        "AFRH8:4 AFRH9:4 AFRH10:4 AFRH11:4 AFRH12:4 AFRH13:4 AFRH14:4 AFRH15:4"};

constexpr auto registers_from(u32 mode, u32 speed, u32 pull) {
  std::array list{MODER, OSPEEDR, PUPDR, OTYPER, IDR, ODR, BSRR, AFRL, AFRH};
  list[0].reset = mode;
  list[1].reset = speed;
  list[2].reset = pull;
  return list;
}
// Ports A and B come out of reset with the debug pins set up.
constexpr std::array register_lists{registers_from(0xA8000000, 0x0C000000, 0x64000000),
                                    registers_from(0x280, 0xC0, 0x100), registers_from(0, 0, 0)};

enum Mode : u8 { input, output, alternate, analog };
constexpr u32 pull_up = 1;

/// The levels that listeners are given at once.
using Run = std::array<u16, 1024>;

/// The pins whose two bits in `word` hold `wanted`.
u16 pins_with(u32 word, u32 wanted) {
  const u32 differs = word ^ wanted * 0x55555555;
  u32 pins = ~(differs | differs >> 1) & 0x55555555;
  // Gathers the even bits.
  pins = (pins | pins >> 1) & 0x33333333;
  pins = (pins | pins >> 2) & 0x0F0F0F0F;
  pins = (pins | pins >> 4) & 0x00FF00FF;
  return pins | pins >> 8;
}

u16 after_set_and_reset(u16 output, u32 word) {
  return (output & ~BSRR["BR"].of(word)) | BSRR["BS"].of(word);
}

u16 pins_named_by(u32 word) { return BSRR["BR"].of(word) | BSRR["BS"].of(word); }

/// An item that names no pin only marks time: it is a pixel that repeats the one before.
u16 pins_written_by_dma(u32 word) { return word != 0 ? pins_named_by(word) : 0xFFFF; }

}  // namespace

Gpio::Gpio(Context& context, unsigned index)
    : Device(context, std::string("GPIO") + static_cast<char>('A' + index),
             register_lists[std::min(index, 2U)]) {}

std::optional<unsigned> Gpio::alternate_function(unsigned pin) const {
  if (!bit(alternates_, pin)) return {};
  return bits(value(AFRL, pin / 8), pin % 8 * 4 + 3, pin % 8 * 4);
}

void Gpio::drive_alternate(unsigned pin, std::optional<bool> level) { change_driver(function_, pin, level); }
void Gpio::drive(unsigned pin, bool level) { change_driver(board_, pin, level); }
void Gpio::release(unsigned pin) { change_driver(board_, pin, {}); }

void Gpio::change_driver(Driver& driver, unsigned pin, std::optional<bool> level) {
  if (driver == driver.with(1U << pin, level)) return;
  catch_up();  // An SPI's bits may change the driver's other pins.
  driver = driver.with(1U << pin, level);
  publish();
}

u16 Gpio::levels() const {
  if (shifted_bits.pending()) catch_up();
  return bulk_writer != nullptr ? resolve(present_output()) : levels_;
}

u16 Gpio::output_register() const { return value(ODR); }

/// Games poll a button that shares its port with the pixels, so this avoids cutting their bulk transfer into
/// pieces.
u16 Gpio::present_output() const {
  const BulkWriter::Item item = latest_item();
  if (item.size == 0) return value(ODR);
  if ((item.offset & ~3U) != ODR.offset) {
    catch_up();
    return value(ODR);
  }
  const unsigned shift = item.offset % 4 * 8;
  return merge_bits(value(ODR), item.data << shift, low_bits(8 * item.size) << shift);
}

u32 Gpio::peek(u32 offset) const {
  if (offset == IDR.offset) return levels() & ~analog_;
  return offset == ODR.offset ? present_output() : Device::peek(offset);
}

void Gpio::write(u32 offset, u32 data, u32 lanes) {
  catch_up();
  if (offset == BSRR.offset || offset == ODR.offset) return write_output(offset, data, lanes);
  write_setup(offset, data, lanes);
}

[[gnu::noinline]] void Gpio::write_setup(u32 offset, u32 data, u32 lanes) {
  const u16 outputs_before = outputs_;
  const u16 alternates_before = alternates_;
  const u32 before = Device::peek(offset);
  store(offset, data, lanes);
  decode_setup();
  u32 rerouted = alternates_ ^ alternates_before;
  if (offset == AFRL.offset || offset == AFRH.offset) {
    const u32 changed = Device::peek(offset) ^ before;
    for (const unsigned index : SetBits{changed})
      rerouted |= alternates_ & 1U << (index / 4 + (offset == AFRH.offset ? 8 : 0));
  }
  function_ = function_.with(rerouted, {});
  if (rerouted != 0) on_functions_changed();
  publish();
  if (((outputs_ ^ outputs_before) & sensed) != 0) on_sensed_outputs_changed();
}

void Gpio::write_output(u32 offset, u32 data, u32 lanes) {
  if (offset == ODR.offset) {
    store(offset, data, lanes);
    return publish(outputs_ & lanes);
  }
  value(ODR) = after_set_and_reset(value(ODR), data);
  publish(outputs_ & (is_dma_writing() ? pins_written_by_dma(data) : pins_named_by(data)));
}

/// An edge must be on time if it could raise an interrupt.
bool Gpio::accepts_bulk_writes(const DmaRequest& request) const {
  return ((sensed & outputs_) | plugged) == 0 && !request.is_level;
}

bool Gpio::accepts_late_reads(u32 offset) const {
  return (offset & ~3U) == IDR.offset && plugged == 0 && !shifted_bits.pending();
}

bool Gpio::has_bulk_register(u32 offset) const {
  return (offset & ~3U) == ODR.offset || (offset & ~3U) == BSRR.offset;
}

[[gnu::flatten]] void Gpio::write_run(u32 offset, unsigned size, Cycle first, u32 period,
                                      std::span<const u8> items) {
  // Usually the listeners can be given the halfwords as they lie in memory.
  const u16 plain = outputs_ & ~value(OTYPER);
  const auto hears_items = [&](const Listening& one) {
    return (one.pins & outputs_) == 0 || (one.pins & ~plain) == 0;
  };
  if (offset != ODR.offset || size != 2 || reinterpret_cast<uintptr_t>(items.data()) % 2 != 0 ||
      shifted_bits.pending() || !std::ranges::all_of(listeners_, hears_items)) {
    return convert_run(offset, size, first, period, items);
  }
  const std::span levels(reinterpret_cast<const u16*>(items.data()), items.size() / 2);
  value(ODR) = levels.back();
  levels_ = resolve(levels.back());
  publish_run(first, period, levels, outputs_);
}

[[gnu::noinline]] void Gpio::convert_run(u32 offset, unsigned size, Cycle first, u32 period,
                                         std::span<const u8> items) {
  // An SPI's bits come between the items.
  for (; shifted_bits.pending() && items.size() > size; items = items.subspan(size), first += period) {
    convert_run(offset, size, first, period, items.first(size));
  }
  if (shifted_bits.pending()) shifted_bits.deliver(first);
  if ((offset & ~3U) != ODR.offset) return set_and_reset(offset, size, first, period, items);

  const unsigned shift = offset % 4 * 8;
  const u32 lanes = low_bits(8 * size) << shift;
  const u16 notified = outputs_ & lanes;
  value(ODR) = static_cast<u16>(merge_bits(value(ODR), little_endian(items.last(size)) << shift, lanes));
  levels_ = resolve(value(ODR));
  Run run;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled as far as it is used
  while (!items.empty()) {
    const size_t count = std::min(run.size(), items.size() / size);
    levels_after(offset, size, items, {run.data(), count});
    publish_run(first, period, {run.data(), count}, notified);
    first += count * period;
    items = items.subspan(count * size);
  }
}

/// Items go out together for as long as the same listeners hear of them.
void Gpio::set_and_reset(u32 offset, unsigned size, Cycle first, u32 period, std::span<const u8> items) {
  const auto word_at = [&](size_t at) { return little_endian(items.subspan(at, size)) << offset % 4 * 8; };
  const auto are_heard_alike = [&](u16 one, u16 other) {
    return one == other || std::ranges::all_of(listeners_, [&](const Listening& listening) {
             return ((listening.pins & one) != 0) == ((listening.pins & other) != 0);
           });
  };
  const u16 when_low = resolve(0);
  const u16 when_high = resolve(0xFFFF);
  Run run;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled as far as it is used
  for (size_t at = 0; at < items.size();) {
    const u16 notified = outputs_ & pins_written_by_dma(word_at(at));
    u16 output = value(ODR);
    size_t count = 0;
    for (; at < items.size() && count < run.size(); at += size) {
      const u32 word = word_at(at);
      if (!are_heard_alike(notified, outputs_ & pins_written_by_dma(word))) break;
      output = after_set_and_reset(output, word);
      run[count++] = merge_bits(when_low, when_high, output);
    }
    value(ODR) = output;
    levels_ = run[count - 1];
    publish_run(first, period, {run.data(), count}, notified);
    first += count * period;
  }
}

void Gpio::levels_after(u32 offset, unsigned size, std::span<const u8> items, std::span<u16> levels) const {
  const unsigned shift = offset % 4 * 8;
  const u32 lanes = low_bits(8 * size) << shift;
  // Each pin's level depends on its own output bit alone.
  const u16 when_low = resolve(value(ODR) & ~lanes);
  const u16 when_high = resolve(value(ODR) | lanes);
  const auto convert = [=]<class Item>(Item item) {
    for (size_t i = 0; i < levels.size(); ++i) {
      std::memcpy(&item, &items[i * sizeof item], sizeof item);
      levels[i] = merge_bits(when_low, when_high, u32{item} << shift);
    }
  };
  switch (size) {
    case 1: return convert(u8{});
    case 2: return convert(u16{});
    default: return convert(u32{});
  }
}

void Gpio::end_transfer(u32 offset, unsigned size, u32 sent, std::span<const u8> unsent) {
  if ((offset & ~3U) != ODR.offset) return;
  constexpr size_t widest_line = 2048;
  std::vector<u16> levels(std::min(unsent.size() / size, widest_line));
  if (!levels.empty()) levels_after(offset, size, unsent, levels);
  const u16 notified = outputs_ & low_bits(8 * size) << offset % 4 * 8;
  for (const auto& [pins, listener] : listeners_) {
    if ((pins & notified) != 0) listener->transfer_ended(sent, levels);
  }
}

bool Gpio::takes_pixels(u32 offset, unsigned size) const {
  const u32 lanes = low_bits(8 * size) << offset % 4 * 8;
  const u16 written = (offset & ~3U) == BSRR.offset ? pins_named_by(lanes) : lanes;
  return has_bulk_register(offset) && std::ranges::any_of(listeners_, [&](const Listening& one) {
           return (one.pins & written) != 0 && one.listener->takes_pixels();
         });
}

void Gpio::reset() {
  catch_up();
  Device::reset();
  function_ = {};
  decode_setup();
  on_functions_changed();
  publish();
}

void Gpio::serialize(Archive& archive) {
  Device::serialize(archive);
  archive(board_, function_, levels_);
  decode_setup();
}

void Gpio::decode_setup() {
  outputs_ = pins_with(value(MODER), output);
  alternates_ = pins_with(value(MODER), alternate);
  analog_ = pins_with(value(MODER), analog);
  pulled_up_ = pins_with(value(PUPDR), pull_up) & ~analog_;
}

Gpio::Driver Gpio::chip_driver(u16 output_bits) const {
  const u16 high = merge_bits(function_.high, output_bits, outputs_);
  const u16 let_go = high & value(OTYPER);
  const u16 driven = (outputs_ | (alternates_ & function_.driven)) & ~let_go;
  return {driven, high};
}

u16 Gpio::resolve(u16 output_bits) const {
  return chip_driver(output_bits).over(board_.over(pulled_up_ | bus_pull_ups));
}

/// The listeners of `written` pins are notified even if the level stays the same.
void Gpio::publish(u16 written) {
  const u16 levels = resolve(value(ODR));
  const u16 changed = levels ^ levels_;
  levels_ = levels;
  publish_run(now(), 1, {&levels, 1}, changed | written);
  if ((changed & sensed) != 0) on_edge(changed & sensed, levels);
  if (plugged != 0) notify_plug();
}

void Gpio::publish_run(Cycle first, u32 period, std::span<const u16> levels, u16 notified) {
  for (const auto& [pins, listener] : listeners_) {
    if ((pins & notified) != 0) listener->port_written(first, period, levels);
  }
}

}  // namespace beamsim::stm32f4
