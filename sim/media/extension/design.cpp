#include "sim/media/extension/design.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <iterator>
#include <sstream>

#include "base/text.hpp"
#include "base/user_error.hpp"
#include "sim/host/input_file.hpp"
#include "sim/machine/boards/board.hpp"
#include "sim/media/extension/cache.hpp"
#include "sim/media/extension/outline.hpp"

namespace beamsim::extension {
namespace {

namespace fs = std::filesystem;
using Command = std::vector<std::string>;

// Verilator cuts a file name at a space and expands a $ in it, so it is given these in the workshop.
constexpr const char* file_alias = "beamsim-design.sv";
constexpr const char* folder_alias = "beamsim-folder";

constexpr u64 max_source_bytes = u64{4} << 20;
constexpr u64 max_state_bytes = u64{4} << 20;
constexpr std::string_view verilator_cure = "Install Verilator 5: on Debian, the package verilator";
constexpr std::string_view compiler_cure = "Install a C++ compiler, such as Debian's g++, or name one in CXX";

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
  const char* chosen = std::getenv("CXX");
  std::istringstream words(chosen != nullptr ? chosen : "");
  Command command(std::istream_iterator<std::string>(words), {});
  return command.empty() ? Command{"c++"} : command;
}

/// Gives its output, without the last line's end.
std::string run(const Cache& cache, const Command& command, std::string_view cure) {
  auto [succeeded, output] = cache.run(command, cure);
  output.erase(output.find_last_not_of('\n') + 1);
  if (!succeeded) throw UserError(fmt::format("{} failed:\n{}", command[0], output));
  return output;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
}

}  // namespace

Design::Design(std::string path, const Board& board, const Tell& tell) : path_(std::move(path)) {
  if (board.extension_port.empty())
    throw UserError(fmt::format("the {} has no extension port: leave out --extension", board.name));
  const std::string source = read_source(path_);
  try {
    const Cache cache;
    cache.write(file_alias, source);
    fs::create_directory_symlink(fs::absolute(path_).parent_path(), cache.workshop() / folder_alias);
    build(cache, board, tell);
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

void Design::build(const Cache& cache, const Board& board, const Tell& tell) {
  const std::string version = run(cache, {"verilator", "--version"}, verilator_cure);
  const bool writes_json = version >= "Verilator 5.034";
  const std::string tree = cache.workshop() / "tree";
  const std::string meta = cache.workshop() / "meta";
  const std::string warnings =
      verilate(cache, writes_json ? Command{"--quiet-stats", "--json-only", "--json-only-output", "tree",
                                            "--json-only-meta-output", "meta"}
                                  : Command{"--xml-only", "--xml-output", "tree"});
  take_outline(writes_json ? read_json_outline(tree, meta) : read_xml_outline(tree), cache, board);
  fingerprint_ = hash_files(cache, version);

  const u64 tools = hash(version + run(cache, compiler() + Command{"--version"}, compiler_cure) +
                             run(cache, compiler() + Command{"-dumpmachine"}, compiler_cure),
                         hash(bridge_text, 0));
  const fs::path library = cache.entry(fmt::format("{:016x}.so", hash(ports_.wrapper, tools ^ fingerprint_)));
  if (load(library)) return;

  tell(fmt::format("building {}{}{}", path_, warnings.empty() ? "" : "\n",
                   sanitise(with_real_names(warnings))));
  compile(cache, tools);
  if (hash_files(cache, version) != fingerprint_) throw UserError("a file changed while it was being built");
  cache.keep("module.so", library);
  if (!load(library)) throw UserError(fmt::format("what was built cannot be loaded: {}", dlerror()));
}

std::string Design::verilate(const Cache& cache, const Command& options) const {
  const Command common{"verilator",   "-Wno-fatal", "-Werror-MULTITOP",
                       "--no-timing", "--assert",   fmt::format("-I{}", folder_alias),
                       "--Mdir",      "model",      file_alias};
  return run(cache, common + options, verilator_cure);
}

void Design::take_outline(const Outline& outline, const Cache& cache, const Board& board) {
  files_ = {path_};
  for (const std::string& name : outline.files) {
    const bool is_users = name.starts_with(folder_alias) || name.starts_with('/');
    if (is_users && fs::is_regular_file(cache.workshop() / name)) files_.push_back(with_real_names(name));
  }
  if (outline.module.empty()) throw UserError("it holds no module");
  if (outline.can_grow)
    throw UserError("queues, dynamic and associative arrays cannot be saved: use arrays of a fixed size");
  ports_ = wire_ports(outline.module, outline.ports, board);
}

u64 Design::hash_files(const Cache& cache, const std::string& version) const {
  u64 sum = hash(read_source(cache.workshop() / file_alias), hash(version, 0));
  for (size_t i = 1; i < files_.size(); ++i) sum = hash(read_source(files_[i]), sum);
  return sum;
}

void Design::compile(const Cache& cache, u64 tools) const {
  cache.write("beamsim-port.sv", ports_.wrapper);
  verilate(cache,
           {"beamsim-port.sv", "--top-module", "beamsim_port", "--cc", "--savable", "--prefix", "Model"});
  std::string includes;
  for (const fs::directory_entry& entry : fs::directory_iterator(cache.workshop() / "model")) {
    const fs::path& file = entry.path();
    if (file.extension() == ".cpp")
      includes += fmt::format("#include \"model/{}\"\n", file.filename().string());
  }
  cache.write("model.inc", includes);
  cache.write("bridge.cpp", bridge_text);

  const std::string headers =
      run(cache, {"verilator", "--getenv", "VERILATOR_ROOT"}, verilator_cure) + "/include";
  const Command compile =
      compiler() + Command{"-std=gnu++17",        "-O1",      "-w",           "-fPIC",
                           "-fvisibility=hidden", "-pthread", "-I" + headers, "-I" + headers + "/vltstd",
                           "bridge.cpp"};
  // Verilator's library takes longest, and is the same for every module.
  const fs::path runtime = cache.entry(fmt::format("{:016x}.o", tools));
  if (!fs::exists(runtime)) {
    run(cache, compile + Command{"-DBEAMSIM_RUNTIME", "-c", "-o", "runtime.o"}, compiler_cure);
    cache.keep("runtime.o", runtime);
  }
  run(cache, compile + Command{runtime, "-shared", "-o", "module.so"}, compiler_cure);
}

bool Design::load(const std::string& library) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return false;
  library_.reset(handle, dlclose);
  make_ = reinterpret_cast<MakeModule>(dlsym(handle, "beamsim_make_module"));
  return make_ != nullptr;
}

std::unique_ptr<Module> Design::instantiate() const {
  std::unique_ptr<Module> module(make_());
  if (!module) throw UserError("its variables do not fit in memory");
  return module;
}

}  // namespace beamsim::extension
