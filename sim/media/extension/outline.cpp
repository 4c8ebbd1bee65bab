#include "sim/media/extension/outline.hpp"

#include <fstream>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "base/user_error.hpp"

namespace beamsim::extension {
namespace {

[[noreturn]] void refuse() { throw UserError("this version of Verilator describes it in an unknown way"); }

Declaration declare(std::string name, std::string_view direction, std::string_view type, bool has_one_index) {
  const auto is = [&](std::string_view lower, std::string_view upper) {
    return direction == lower || direction == upper;
  };
  return {.name = std::move(name),
          .direction = is("input", "INPUT")     ? Direction::input
                       : is("output", "OUTPUT") ? Direction::output
                                                : Direction::inout,
          .is_one_bit = (type == "logic" || type == "bit") && has_one_index};
}

Outline outline_of(nlohmann::json tree, const nlohmann::json& meta) {
  Outline outline;
  for (const auto& file : meta.at("files")) outline.files.push_back(file.at("filename"));
  std::map<std::string, nlohmann::json> types;
  for (auto& table : tree["miscsp"]) {
    for (const auto& type : table["typesp"]) {
      const std::string kind = type.at("type");
      outline.can_grow |= kind == "QUEUEDTYPE" || kind == "DYNARRAYDTYPE" || kind == "ASSOCARRAYDTYPE";
      types[type.at("addr")] = type;
    }
  }
  // Modules are listed from the top down.
  auto& modules = tree["modulesp"];
  const auto top =
      std::find_if(modules.begin(), modules.end(), [](auto& unit) { return unit["type"] == "MODULE"; });
  if (top == modules.end()) return outline;
  outline.module = top->at("name");
  for (const auto& item : (*top)["stmtsp"]) {
    const std::string direction = item.value("direction", "NONE");
    if (item.at("type") != "VAR" || direction == "NONE") continue;
    const nlohmann::json& type = types.at(item.at("dtypep"));
    const std::string range = type.value("range", "0:0");
    const size_t colon = range.find(':');
    outline.ports.push_back(declare(item.at("name"), direction, type.value("keyword", ""),
                                    range.substr(0, colon) == range.substr(colon + 1)));
  }
  return outline;
}

}  // namespace

Outline read_xml_outline(const std::string& path) {
  pugi::xml_document tree;
  if (!tree.load_file(path.c_str())) refuse();
  const pugi::xml_node top = tree.select_node("/*/netlist/module[@name = /*/cells/cell/@submodname]").node();
  const pugi::xml_node types = top.parent().child("typetable");
  Outline outline{
      .module = top.attribute("name").value(),
      .can_grow = static_cast<bool>(types.select_node("queuedtype | dynarraydtype | assocarraydtype"))};
  for (const pugi::xpath_node& file : tree.select_nodes("/*/files/file/@filename"))
    outline.files.emplace_back(file.attribute().value());
  for (const pugi::xpath_node& port : top.select_nodes("var[@dir]")) {
    const auto attribute = [&](const char* name) { return port.node().attribute(name).value(); };
    const pugi::xml_node type = types.find_child_by_attribute("basicdtype", "id", attribute("dtype_id"));
    outline.ports.push_back(declare(attribute("name"), attribute("dir"), type.attribute("name").value(),
                                    type.attribute("left").as_int() == type.attribute("right").as_int()));
  }
  return outline;
}

Outline read_json_outline(const std::string& tree_path, const std::string& meta_path) {
  try {
    return outline_of(nlohmann::json::parse(std::ifstream(tree_path)),
                      nlohmann::json::parse(std::ifstream(meta_path)));
  } catch (const std::exception&) {
    refuse();
  }
}

}  // namespace beamsim::extension
