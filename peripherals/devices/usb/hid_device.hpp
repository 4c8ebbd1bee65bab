#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "peripherals/core/usb.hpp"

namespace beamsim {

class Archive;

/// A console's USB drivers accept only some devices, so each console is given devices of the sort that it was
/// written for.
enum class HidStyle : u8 {
  minimal,  ///< With no strings, which keeps enumeration short.
  generic,  ///< As shops sell them: with a name, which some drivers cannot do without.
};

/// A USB 1.1 input device with one HID interface: control requests on endpoint 0, reports on endpoint 1 (USB
/// 2.0, chapter 9, and HID 1.11). Suspend and remote wake-up are left out, and output reports are ignored.
class HidDevice : public UsbDevice {
 public:
  /// Since it was plugged in.
  struct Activity {
    u64 requests = 0;  ///< On the control endpoint.
    u64 polls = 0;
    u64 reports = 0;
    std::vector<u8> last_report;
  };

  /// Every press and release reaches the host, in order, however short it was: one report never carries two
  /// changes of one button. Until the host has configured the device, only what is held counts.
  void set_button(u8 code, bool down);

  bool configured() const { return configuration_ != 0; }
  /// The host has fetched every change of the buttons.
  bool polled() const { return configured() && changes_.empty() && !unreported_; }
  const Activity& activity() const { return activity_; }

  UsbSpeed speed() const override { return model_.speed; }
  void bus_reset() override;
  void transact(UsbTransaction& transaction, double seconds) override;
  virtual void serialize(Archive& archive);

 protected:
  enum class BootProtocol : u8 { none, keyboard, mouse };

  struct Model {
    UsbSpeed speed;
    u16 vendor;
    u16 product;
    BootProtocol protocol;
    std::span<const u8> report_descriptor;
    u8 report_size;
    std::string_view name;
  };

  HidDevice(const Model& model, HidStyle style) : model_(model), style_(style) {}
  HidStyle style() const { return style_; }

  /// Whether there is reason to report although no button has changed.
  virtual bool has_new_report() const { return false; }
  /// The report to send now, at most `report_size` bytes.
  virtual std::vector<u8> take_report() = 0;

  /// In the order they were pressed.
  const std::vector<u8>& held() const { return held_; }
  /// The same as bits, for codes below 32.
  u32 held_bits() const;

 private:
  struct Change {
    u8 code = 0;
    bool down = false;

    template <class A>
    void serialize(A& archive) {
      archive(code, down);
    }
  };
  struct Setup;
  using Bytes = std::vector<u8>;
  enum class Stage : u8 { stalled, sending, sent, receiving };

  void apply_changes();
  void send_report(UsbTransaction& transaction, double seconds);
  void begin_control(UsbTransaction& transaction);
  void continue_control(UsbTransaction& transaction);
  std::optional<Bytes> answer(const Setup& setup);
  std::optional<Bytes> descriptor(u8 type, u8 index) const;
  std::optional<Bytes> string_descriptor(u8 index) const;

  Model model_;
  HidStyle style_;
  Activity activity_;

  Bytes held_;
  std::vector<Change> changes_;  ///< Not yet in `held_`.
  bool unreported_ = false;

  u8 address_ = 0;
  u8 next_address_ = 0;  ///< Takes effect when the request that sets it has ended.
  u8 configuration_ = 0;
  u8 idle_rate_ = 0;  ///< How often an unchanged report is repeated, in units of 4 ms. 0 is never.
  u8 protocol_ = 1;
  bool halted_ = false;
  bool report_data1_ = false;
  double reported_at_ = 0;

  Stage stage_ = Stage::stalled;
  Bytes answer_;  ///< What is left to send of a control read.
  bool control_data1_ = false;
};

}  // namespace beamsim
