#pragma once

#include "sim/analysis/memory_moves.hpp"
#include "sim/session/session.hpp"

/// Which memory a variable or function is in, and where else it could be.
namespace beamsim {

/// `symbol` must lie in one of the image's memories, and be one of its functions or objects.
MemoryMove make_move(const Image& image, const Symbol& symbol, Placement to);
bool lies_in_a_memory(const Image& image, const Symbol& symbol);

/// The bytes that are free in each memory.
struct Room {
  /// What the linker has left.
  explicit Room(const Image& image) : Room(image, nullptr, nullptr) {}
  /// Less what the stack and the heap have used in the session's run.
  explicit Room(Session& session) : Room(session, *session.make_replay_machine()) {}
  /// The same, for a caller that has a replay machine which has not run yet.
  Room(Session& session, const Machine& fresh) : Room(session.image(), &session.machine(), &fresh) {}

  std::array<u32, placement_names.size()> bytes{};
  bool is_after_run = false;

 private:
  Room(const Image& image, const Machine* used, const Machine* fresh);
};

/// Why the last of the moves cannot be made along with the others, or nothing if it can.
std::optional<std::string> obstacle_to(std::span<const MemoryMove> moves, const Image& image,
                                       const Room& room);

/// What makes a machine time those moves.
std::vector<Relocation> relocations_for(std::span<const MemoryMove> moves, const Image& image);

}  // namespace beamsim
