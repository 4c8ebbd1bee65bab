// Places translations in memory, and links them.
#include <map>

#include "sim/machine/cpu/jit/host/asmjit_emitter.hpp"
#include "sim/machine/cpu/jit/host/code_memory.hpp"
#include "sim/machine/cpu/jit/lowering/translator.hpp"

namespace beamsim::jit {
namespace {

constexpr bool on_x64 = asmjit::Arch::kHost == asmjit::Arch::kX64;
constexpr bool on_a64 = asmjit::Arch::kHost == asmjit::Arch::kAArch64;

/// The routines between C++ and host code come first in the memory, and translations after them.
constexpr size_t thunks_size = size_t{512} * kib;
constexpr size_t max_translation_size = size_t{256} * kib;

class HostBackend final : public Backend, private Thunks {
 public:
  explicit HostBackend(Runtime& runtime) : runtime_(runtime) {
    if (!has_memory()) return;
    for (u32 i = 0; i < 32 * 32; ++i)
      runtime.divide_cycles[i / 32][i % 32] =
          extra_divide_cycles(1U << 31 >> i / 32, 1U << 31 >> i % 32, false);
    next_thunk_ = memory_.begin();
    next_translation_ = memory_.begin() + thunks_size;
    const u8* enter = append(next_thunk_, [](Emitter& e) { e.emit_enter(); });
    enter_ = reinterpret_cast<decltype(enter_)>(const_cast<u8*>(enter));
    leave_ = append(next_thunk_, [](Emitter& e) { e.emit_leave(); });
  }

  bool has_memory() const { return memory_.begin() != nullptr; }

  Translation translate(const Trace& trace) override {
    Translation made;
    append(next_translation_,
           [&](Emitter& e) { made = Translator(e, *this, trace).emit(next_translation_); });
    return made;
  }

  const Exit& enter(const u8* code) override {
    memory_.seal();
    return *enter_(code);
  }

  void link(const Exit& exit, const u8* code) override { write_jump(exit.jump, code); }

  void link(const Fork& fork, const u8* code) override {
    const std::optional<u32> word =
        fork.branch_end != nullptr ? make_emitter(code)->redirected(fork.branch_end, code) : std::nullopt;
    if (!word) return write_jump(fork.jump, code);
    memory_.write(fork.branch_end - sizeof *word, std::bit_cast<std::array<u8, sizeof *word>>(*word));
  }

  bool has_room() const override {
    return next_translation_ + 2 * max_translation_size < memory_.begin() + CodeMemory::size;
  }
  void clear() override {
    next_translation_ = memory_.begin() + thunks_size;
    memory_.discard_from(next_translation_);
  }

 private:
  const u8* leave() const override { return leave_; }
  const u8* routine(uintptr_t function, u64 variant, const Emit& emit) override {
    const u8*& made = routines_[{function, variant}];
    if (made != nullptr) return made;
    made = append(next_thunk_, emit);
    if (next_thunk_ > memory_.begin() + thunks_size) throw std::logic_error("the shared routines do not fit");
    return made;
  }

  std::unique_ptr<Emitter> make_emitter(const u8* address) const {
    return (on_x64 ? make_x64_emitter : make_a64_emitter)(runtime_, address);
  }

  void write_jump(const u8* place, const u8* code) {
    append(place, [&](Emitter& e) { e.jump(code); });
  }

  /// Writes what `emit` emits at `next`, and moves that on. Returns where the code is.
  const u8* append(const u8*& next, const Emit& emit) {
    constexpr size_t alignment = 16;
    const std::unique_ptr<Emitter> emitter = make_emitter(next);
    emit(*emitter);
    memory_.write(next, emitter->code());
    return std::exchange(next, next + asmjit::Support::alignUp(emitter->code().size(), alignment));
  }

  Runtime& runtime_;
  CodeMemory memory_;
  const u8* next_thunk_ = nullptr;
  const u8* next_translation_ = nullptr;
  const Exit* (*enter_)(const u8* code) = nullptr;
  const u8* leave_ = nullptr;
  std::map<std::pair<uintptr_t, u64>, const u8*> routines_;
};

}  // namespace

std::string_view why_unsupported() {
  return on_x64 || on_a64 ? "" : "it needs an x86-64 or AArch64 processor";
}

std::unique_ptr<Backend> make_backend(Runtime& runtime) {
  auto backend = std::make_unique<HostBackend>(runtime);
  return backend->has_memory() ? std::move(backend) : nullptr;
}

}  // namespace beamsim::jit
