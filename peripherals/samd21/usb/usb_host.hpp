#pragma once

#include <array>
#include <optional>

#include "peripherals/core/system_memory.hpp"
#include "peripherals/core/usb.hpp"
#include "peripherals/samd21/peripheral.hpp"

namespace beamsim::samd21 {

/// The USB controller as a host (SAM D21 data sheet, "Universal Serial Bus"). Device mode is left out.
///
/// Its eight pipes take turns on the bus, and find their addresses and data through descriptors in SRAM.
/// usb_host.cpp has the port, and usb_pipes.cpp the transactions.
class UsbHost final : public Peripheral {
 public:
  /// `clock_hz` gives the rate of its generic clock.
  UsbHost(Context& context, SystemMemory& memory, Wire interrupt, std::function<double()> clock_hz);

  UsbSocket& socket() { return socket_; }

  u32 peek(u32 offset) const override;
  u32 read(u32 offset) override { return peek(offset); }
  void write(u32 offset, u32 data, u32 lanes) override;
  void reset() override;
  void serialize(Archive& archive) override;

 private:
  class Descriptor;
  struct PipeSchedule {
    Cycle next = never;  ///< Set while the pipe has something to do.
    Cycle not_before = 0;

    template <class A>
    void serialize(A& archive) {
      archive(next, not_before);
    }
  };

  void write_control(u32 data);
  void write_pipe(unsigned pipe, u32 offset, u32 data, u32 lanes);
  void clear_pipe(unsigned pipe);
  void change_device();
  void detach();
  void end_signal();
  void update();
  void update_port();
  void publish();
  bool has_clock() const;
  void check_clock();
  bool sends_frames() const;
  Cycle frame_at_or_after(Cycle time) const;

  bool is_ready(unsigned pipe) const;
  unsigned bank_of(unsigned pipe) const;
  Cycle interval_of(unsigned pipe) const;
  void schedule_pipes();
  void use_bus();
  void begin_transaction(unsigned pipe);
  void end_transaction(unsigned pipe);
  void take_packet(unsigned pipe, Descriptor& bank);
  void count_packet(unsigned pipe, Descriptor& bank);
  void complete(unsigned pipe);
  void count_error(unsigned pipe, const Field& cause);
  void fail_access(unsigned pipe, u32 address);

  FindingPlace origin_{};  ///< The last store that set up a pipe. It is not state.
  SystemMemory& memory_;
  Wire interrupt_;
  std::function<double()> clock_hz_;
  UsbSocket socket_;
  Scheduler::EventId plugged_in_;
  Scheduler::EventId signal_ended_;  ///< A reset or a resume.
  Scheduler::EventId frame_began_;
  Scheduler::EventId bus_free_;

  bool attached_ = false;
  Cycle first_frame_ = 0;
  Cycle frame_length_ = 1;
  std::array<PipeSchedule, 8> schedules_;
  std::optional<u8> pipe_on_bus_;
  UsbTransaction transaction_;
};

}  // namespace beamsim::samd21
