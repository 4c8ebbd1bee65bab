#include "sim/machine/cpu/jit/backend.hpp"

namespace beamsim::jit {

#ifndef BEAMSIM_X64
std::unique_ptr<Backend> make_backend(Runtime& /*runtime*/) { return nullptr; }
#endif

}  // namespace beamsim::jit
