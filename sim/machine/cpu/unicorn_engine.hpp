#pragma once

#include <exception>

#include "sim/machine/cpu/issue.hpp"

struct uc_struct;

namespace beamsim {

/// Runs ordinary instructions on Unicorn, which defines what they do.
///
/// Unicorn knows nothing of time, exceptions or privilege. A hook examines each instruction before it runs,
/// charges its time, and leaves if the core must step in. Registers are copied in on entry and out on
/// leaving.
class UnicornEngine : NonCopyable {
 public:
  /// Says whether another engine should take over at this instruction.
  using Handover = bool (*)(const Site&);

  UnicornEngine(CpuState& state, Bus& bus, CodeCache& code, Issuer& issuer, const Scheduler& scheduler);

  /// The next instruction must be one that executes and has no obstacle. Runs it, and more until the horizon.
  /// Returns false if Unicorn rejected an instruction, which is then the next.
  bool run(bool just_one, Handover handover);
  void forget(const CodeCache::Changes& changes);

 private:
  struct DeviceWindow {
    UnicornEngine* engine;
    u32 base;
  };

  struct Close {
    void operator()(uc_struct* unicorn) const;
  };
  using Owned = std::unique_ptr<uc_struct, Close>;

  Owned& by_layout();
  void open();
  void on_instruction(u32 address);
  u64 on_device_access(u32 address, unsigned size, std::optional<u64> stored);
  void start(const Issue& issue);
  /// Takes the registers back as they are now. Whatever Unicorn does before it really stops is discarded.
  void leave();
  void undo_last_start();
  void disarm();

  u32 read(int id) const;
  void write(int id, u32 value);
  void read_flags();
  void transfer_fp_registers(bool to_unicorn);

  /// Runs `body` inside a callback from Unicorn's C code, which an exception must not cross.
  template <class Body>
  void guarded(Body body);

  CpuState& state_;
  Bus& bus_;
  CodeCache& code_;
  const Scheduler& scheduler_;

  Issuer& issuer_;
  // One for each memory that has been at address 0, since opening one is slow.
  std::array<Owned, static_cast<size_t>(Region::none) + 1> opened_;
  uc_struct* unicorn_ = nullptr;
  std::array<DeviceWindow, std::tuple_size_v<Memory::DeviceRanges>> device_windows_{};
  unsigned discarded_ = 0;  // Translations that Unicorn has thrown away but still keeps the memory of.

  // Of the present run.
  Site* last_ = nullptr;  // The instruction last started.
  u8 last_it_ = 0;
  bool last_branched_ = false;
  Cycle access_time_ = 0;
  bool has_fp_registers_ = false;
  bool just_one_ = false;
  Handover handover_ = nullptr;
  bool left_ = false;
  std::exception_ptr thrown_;
};

}  // namespace beamsim
