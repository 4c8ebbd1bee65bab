#include "sim/media/extension/design.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <iterator>
#include <sstream>

#include "base/text.hpp"
#include "base/user_error.hpp"
#include "sim/host/input_file.hpp"
#include "sim/host/output_file.hpp"
#include "sim/machine/boards/board.hpp"
#include "sim/machine/boards/board_title.hpp"
#include "sim/media/extension/cache.hpp"
#include "sim/media/extension/outline.hpp"

namespace beamsim::extension {
namespace {

using Command = std::vector<std::string>;

// Verilator cuts a file name at a space and expands a $ in it, so it is given these in the build folder.
constexpr const char* file_alias = "beamsim-design.sv";
constexpr const char* folder_alias = "beamsim-folder";

constexpr u64 max_source_bytes = u64{4} << 20;
constexpr u64 max_state_bytes = u64{4} << 20;
constexpr std::string_view verilator_advice = "Install Verilator 5: on Debian, the package verilator";
constexpr std::string_view compiler_advice =
    "Install a C++ compiler, such as Debian's g++, or name one in CXX";

u64 hash(std::string_view text, u64 seed) { return XXH3_64bits_withSeed(text.data(), text.size(), seed); }

std::string read_source(const std::string& path) {
  const InputFile file(path);
  file.refuse_above(max_source_bytes, "Verilog");
  return file.head(file.size());
}

Command operator+(Command command, const Command& more) {
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

/// CXX may hold several words, as it does for make.
Command compiler() {
  std::istringstream words(environment_variable("CXX"));
  Command command(std::istream_iterator<std::string>(words), {});
  return command.empty() ? Command{"c++"} : command;
}

/// Runs a program in the build folder, and returns its output. `advice` says how to install it.
std::string run(const Cache& cache, const Command& command, std::string_view advice) {
  constexpr size_t max_output = 65536;
  const fs::path log = cache.build_folder() / "beamsim-log";
  bool succeeded = false;
  try {
    succeeded = run_process(command, cache.build_folder(), log);
  } catch (const std::system_error& error) {
    throw UserError(fmt::format("{} cannot be started: {}. {}", command[0], error.code().message(), advice));
  }
  std::string output = InputFile(log).head(max_output);
  output.erase(output.find_last_not_of('\n') + 1);
  if (!succeeded) throw UserError(fmt::format("{} failed:\n{}", command[0], output));
  return output;
}

std::string verilate(const Cache& cache, const Command& options) {
  const Command common{"verilator",   "-Wno-fatal", "-Werror-MULTITOP",
                       "--no-timing", "--assert",   fmt::format("-I{}", folder_alias),
                       "--Mdir",      "model",      file_alias};
  return run(cache, common + options, verilator_advice);
}

/// Makes module.so in the build folder. `tools` is a hash of the tools that it is built with.
void compile_module(const Cache& cache, const std::string& wrapper, u64 tools) {
  write_file(cache.build_folder() / "beamsim-port.sv", wrapper);
  verilate(cache,
           {"beamsim-port.sv", "--top-module", "beamsim_port", "--cc", "--savable", "--prefix", "Model"});
  std::string includes;
  for (const fs::directory_entry& entry : fs::directory_iterator(cache.build_folder() / "model")) {
    const fs::path& file = entry.path();
    if (file.extension() == ".cpp")
      includes += fmt::format("#include \"model/{}\"\n", file.filename().string());
  }
  write_file(cache.build_folder() / "model.inc", includes);
  write_file(cache.build_folder() / "bridge.cpp", bridge_text);

  const std::string headers =
      run(cache, {"verilator", "--getenv", "VERILATOR_ROOT"}, verilator_advice) + "/include";
  const Command compile =
      compiler() + Command{"-std=gnu++17",        "-O1",      "-w",           "-fPIC",
                           "-fvisibility=hidden", "-pthread", "-I" + headers, "-I" + headers + "/vltstd",
                           "bridge.cpp"};
  // Verilator's library takes longest, and is the same for every module.
  const fs::path runtime = cache.entry(fmt::format("{:016x}.o", tools));
  if (!fs::exists(runtime)) {
    run(cache, compile + Command{"-DBEAMSIM_RUNTIME", "-c", "-o", "runtime.o"}, compiler_advice);
    cache.insert("runtime.o", runtime);
  }
  run(cache, compile + Command{runtime, "-shared", "-o", "module.so"}, compiler_advice);
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
}

}  // namespace

Design::Design(std::string path, const Board& board, const Notify& notify) : path_(std::move(path)) {
  if (board.extension_port.empty())
    throw UserError(fmt::format("{} has no extension port: leave out --extension", title_of(board)));
  const std::string source = read_source(path_);
  try {
    const Cache cache;
    write_file(cache.build_folder() / file_alias, source);
    fs::create_directory_symlink(fs::absolute(path_).parent_path(), cache.build_folder() / folder_alias);
    build(cache, board, notify);
    if (instantiate()->save().size > max_state_bytes)
      throw UserError("its variables are too large: the limit is 4 MiB");
  } catch (const std::runtime_error& error) {
    throw UserError(fmt::format("{}: {}", path_, sanitise(with_real_names(error.what()))));
  }
}

std::string Design::name() const { return fs::path(path_).filename(); }

std::string Design::with_real_names(std::string text) const {
  replace_all(text, fmt::format("{}/", folder_alias), fs::path(path_).remove_filename().string());
  replace_all(text, file_alias, path_);
  return text;
}

void Design::build(const Cache& cache, const Board& board, const Notify& notify) {
  const std::string version = run(cache, {"verilator", "--version"}, verilator_advice);
  const bool writes_json = version >= "Verilator 5.034";
  const std::string tree = cache.build_folder() / "tree";
  const std::string meta = cache.build_folder() / "meta";
  const std::string warnings =
      verilate(cache, writes_json ? Command{"--quiet-stats", "--json-only", "--json-only-output", "tree",
                                            "--json-only-meta-output", "meta"}
                                  : Command{"--xml-only", "--xml-output", "tree"});
  const Outline outline = writes_json ? read_json_outline(tree, meta) : read_xml_outline(tree);
  files_ = {path_};
  for (const std::string& name : outline.files) {
    const bool is_users = name.starts_with(folder_alias) || name.starts_with('/');
    if (is_users && fs::is_regular_file(cache.build_folder() / name)) files_.push_back(with_real_names(name));
  }
  if (outline.module.empty()) throw UserError("it holds no module");
  if (outline.can_grow)
    throw UserError("queues, dynamic and associative arrays cannot be saved: use arrays of a fixed size");
  ports_ = wire_ports(outline.module, outline.ports, board);
  fingerprint_ = hash_files(cache, version);

  const u64 tools = hash(version + run(cache, compiler() + Command{"--version"}, compiler_advice) +
                             run(cache, compiler() + Command{"-dumpmachine"}, compiler_advice),
                         hash(bridge_text, 0));
  const fs::path library = cache.entry(fmt::format("{:016x}.so", hash(ports_.wrapper, tools ^ fingerprint_)));
  const bool is_cached = !load(library).has_value();
  if (is_cached) return;

  notify(fmt::format("building {}{}{}", path_, warnings.empty() ? "" : "\n",
                     sanitise(with_real_names(warnings))));
  compile_module(cache, ports_.wrapper, tools);
  if (hash_files(cache, version) != fingerprint_) throw UserError("a file changed while it was being built");
  cache.insert("module.so", library);
  if (const auto problem = load(library)) throw UserError("what was built cannot be loaded: " + *problem);
}

u64 Design::hash_files(const Cache& cache, const std::string& version) const {
  u64 sum = hash(read_source(cache.build_folder() / file_alias), hash(version, 0));
  for (size_t i = 1; i < files_.size(); ++i) sum = hash(read_source(files_[i]), sum);
  return sum;
}

std::optional<std::string> Design::load(const std::string& library) {
  try {
    make_ = reinterpret_cast<MakeModule>(library_.emplace(library).symbol("beamsim_make_module"));
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    library_.reset();
    return error.what();
  }
}

std::unique_ptr<Module> Design::instantiate() const {
  std::unique_ptr<Module> module(make_());
  if (!module) throw UserError("its variables do not fit in memory");
  return module;
}

}  // namespace beamsim::extension
