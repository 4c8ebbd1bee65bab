#include "peripherals/samd21/system/evsys.hpp"

#include "base/set_bits.hpp"
#include "peripherals/core/archive.hpp"

namespace beamsim::samd21 {
namespace {

constexpr Register CTRL = register8("CTRL", 0x00, "(SWRST) -:3 GCLKREQ");
constexpr Register CHANNEL{"CHANNEL", 0x04, "CHANNEL:4 -:4 (SWEVT) -:7 EVGEN:7 - PATH:2 EDGSEL:2"};
constexpr Register USER = register16("USER", 0x08, "USER:5 -:3 CHANNEL:5");
constexpr Register CHSTATUS{"CHSTATUS", 0x0C, "(USRRDY:8) (CHBUSY:8) (USRRDY_8:4) -:4 (CHBUSY_8:4)",
                            0x000F00FF};
constexpr auto interrupts = interrupt_registers(0x10, 4, 4, "(OVR:8) (EVD:8) (OVR_8:4) -:4 (EVD_8:4)");
constexpr std::array register_list{CTRL,           CHANNEL,         USER, CHSTATUS, interrupts.clear,
                                   interrupts.set, interrupts.flags};

enum Path : u8 { synchronous, resynchronised, asynchronous };

/// Channels 8 and up have their bits in the upper half.
constexpr u32 overrun(unsigned channel) { return 1U << (channel + channel / 8 * 8); }
constexpr u32 detected(unsigned channel) { return overrun(channel) << interrupts.flags["EVD"].low; }

}  // namespace

Evsys::Evsys(Context& context, const Gclk& gclk, Wire interrupt, std::function<void()> rerouted)
    : Peripheral(context, "EVSYS", register_list, interrupts, std::move(interrupt)),
      gclk_(gclk),
      rerouted_(std::move(rerouted)) {
  for (unsigned number = 0; number < channel_count; ++number) {
    channels_[number].arrival = add_event("arrival", [this, number] {
      raise(detected(number));
      deliver(number);
    });
  }
}

Evsys::Urgency Evsys::urgency(unsigned generator) const {
  Urgency most = Urgency::unused;
  for (const unsigned number : SetBits{channels_of_generator_[generator]}) {
    const Channel& channel = channels_[number];
    if (channel.delay != 0) return Urgency::ordinary;
    for (const unsigned user : SetBits{channel.users}) {
      most = std::max(most, users_[user].stops_cpu() ? Urgency::ordinary : Urgency::quiet);
    }
  }
  return most;
}

void Evsys::fire(unsigned generator) {
  for (const unsigned number : SetBits{channels_of_generator_[generator]}) send(number);
}

void Evsys::send(unsigned number) {
  Channel& channel = channels_[number];
  // One pulse a cycle, which also ends any that go round in a circle.
  if (channel.delay == never || channel.last_event == now()) return;
  channel.last_event = now();
  if (channel.delay == 0) {
    deliver(number);
  } else if (scheduler().due(channel.arrival) == never) {
    scheduler().schedule(channel.arrival, now() + channel.delay);
  } else {
    raise(overrun(number));
  }
}

void Evsys::deliver(unsigned number) {
  for (const unsigned user : SetBits{channels_[number].users}) users_[user].take();
}

void Evsys::decode_setup() {
  channels_of_generator_ = {};
  for (unsigned number = 0; number < channel_count; ++number) {
    Channel& channel = channels_[number];
    channel.users = 0;
    for (unsigned user = 0; user < user_count; ++user) {
      if (channel_of_user_[user] == number + 1 && users_[user].take) channel.users |= 1U << user;
    }
    const u32 path = CHANNEL["PATH"].of(channel.setup);
    const double hz = gclk_.hz(GenericClock::evsys_0 + number);
    channel.delay = path == asynchronous ? 0 : never;
    if (path < asynchronous && hz != 0 && CHANNEL["EDGSEL"].of(channel.setup) != 0) {
      const double clocks = path == synchronous ? 2 : 3;
      channel.delay = std::max<Cycle>(context().clock.cycles_in(clocks / hz), 1);
    }
    if (channel.delay != never) channels_of_generator_[CHANNEL["EVGEN"].of(channel.setup)] |= 1U << number;
  }
}

/// CHANNEL and USER show the one whose number was written last.
u32 Evsys::peek(u32 offset) const {
  if (offset == CHANNEL.offset) {
    const u32 number = get(CHANNEL["CHANNEL"]);
    return number | (number < channel_count ? channels_[number].setup : 0);
  }
  if (offset == USER.offset) {
    return get(USER["USER"]) | u32{channel_of_user_[get(USER["USER"])]} << USER["CHANNEL"].low;
  }
  u32 word = Device::peek(offset);
  for (unsigned number = 0; number < channel_count && offset == CHSTATUS.offset; ++number) {
    if (scheduler().due(channels_[number].arrival) != never) word |= detected(number);
  }
  return word;
}

void Evsys::write(u32 offset, u32 data, u32 lanes) {
  Peripheral::write(offset, data, lanes);
  if (interrupts.in(offset)) return;
  const u32 number = get(CHANNEL["CHANNEL"]);
  const bool to_channel = offset == CHANNEL.offset && number < channel_count;
  if (offset == CTRL.offset && CTRL["SWRST"].of(data) != 0) reset();
  if (to_channel && lanes == ~0U) channels_[number].setup = value(CHANNEL);
  if (offset == USER.offset && (lanes & USER.lanes()) == USER.lanes()) {
    channel_of_user_[get(USER["USER"])] = get(USER["CHANNEL"]);
  }
  decode_setup();
  rerouted_();
  if (to_channel && CHANNEL["SWEVT"].of(data) != 0) send(number);
}

void Evsys::reset() {
  Peripheral::reset();
  channel_of_user_ = {};
  for (Channel& channel : channels_) {
    channel.setup = 0;
    scheduler().cancel(channel.arrival);
  }
  decode_setup();
}

void Evsys::serialize(Archive& archive) {
  Peripheral::serialize(archive);
  archive(channel_of_user_);
  for (Channel& channel : channels_) archive(channel.setup, channel.last_event);
}

}  // namespace beamsim::samd21
