#pragma once

#include "sim/session/session.hpp"
#include "sim/session/state/state_format.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace beamsim::fuzz {

/// Our own firmware at work, which takes devices to states that random accesses alone would never find.
struct Scene {
  SessionOptions options;
  std::vector<state_format::Sections> moments;  ///< The first is power-on.
};

/// Some for every board. The first call plays them, and leaves their card in the working folder.
const std::vector<Scene>& scenes();

/// A session at a random moment of a random scene.
std::unique_ptr<Session> enter_scene(Random& random, bool profiled = false);

/// The first address after the image that is free for code.
u32 spare_flash(const Image& image);
/// In or at the edge of a memory or a device, most of the time.
u32 awkward_address(Random& random, Machine& machine);

/// Makes the firmware call code that reads and writes the registers of a few devices, with delays and loops.
/// `first_device` names one of them, if the machine has it.
void inject_accesses(Random& random, Session& session, std::string_view first_device = {});

/// `beamsim run` for a frame or two, with some of its files.
void run_with_outputs(Random& random, SessionOptions session);

/// Asks for all that the window can show.
void look_at(Session& session);

}  // namespace beamsim::fuzz
