#pragma once

#include <array>

#include "peripherals/samd21/system/clocks.hpp"

namespace beamsim::samd21 {

/// Carries events from one peripheral to another (SAM D21 data sheet, "Event System"). The choice of edge is
/// left out: every event is one short pulse. Generators and users go by their numbers in CHANNEL and USER.
class Evsys final : public Peripheral {
 public:
  struct User {
    std::function<void()> take;
    /// Whether the CPU could notice, without a register access, what comes of an event.
    std::function<bool()> stops_cpu;
  };
  /// What kind of scheduler event a generator needs, given where its events go.
  enum class Urgency : u8 { unused, quiet, ordinary };

  /// `rerouted` is called when a generator's urgency may have changed.
  Evsys(Context& context, const Gclk& gclk, Wire interrupt, std::function<void()> rerouted);

  void connect(unsigned number, User user) { users_.at(number) = std::move(user); }
  Urgency urgency(unsigned generator) const;
  void fire(unsigned generator);
  /// Works out its routes again from the registers and the clocks.
  void decode_setup();

  u32 peek(u32 offset) const override;
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  static constexpr unsigned channel_count = 12;
  static constexpr unsigned user_count = 32;
  static constexpr unsigned generator_count = 128;

  struct Channel {
    u32 setup = 0;
    Cycle last_event = never;
    // The rest follows from the registers.
    Scheduler::EventId arrival{};
    u32 users = 0;
    Cycle delay = 0;  ///< 0 on the asynchronous path, and `never` if it passes nothing.
  };

  void send(unsigned number);
  void deliver(unsigned number);

  const Gclk& gclk_;
  std::function<void()> rerouted_;
  std::array<Channel, channel_count> channels_;
  std::array<u8, user_count> channel_of_user_{};  ///< Counted from 1.
  std::array<u16, generator_count> channels_of_generator_{};
  std::array<User, user_count> users_;
};

}  // namespace beamsim::samd21
