#pragma once

#include "sim/media/extension/ports.hpp"

namespace beamsim::extension {

/// What Verilator says of a design before compiling it.
struct Outline {
  std::string module;  ///< The top one. Empty if there is none.
  std::vector<Declaration> ports;
  std::vector<std::string> files;
  bool can_grow = false;  ///< It has a queue, or a dynamic or associative array.
};

// Older versions of Verilator write only XML, and newer ones only JSON. Both throw if they cannot read it.
Outline read_xml_outline(const std::string& path);
Outline read_json_outline(const std::string& tree_path, const std::string& meta_path);

}  // namespace beamsim::extension
