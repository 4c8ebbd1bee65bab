#include "sim/machine/cpu/jit/backend.hpp"

namespace beamsim::jit {

#ifndef BEAMSIM_X64
std::string_view why_unsupported() {
#ifdef __x86_64__
  return "beamsim was built without asmjit";
#else
  return "it needs an x86-64 processor";
#endif
}

std::unique_ptr<Backend> make_backend(Runtime& /*runtime*/) { return nullptr; }
#endif

}  // namespace beamsim::jit
