#include "mock/sandbox.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <random>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "mock/boards.h"
#include "mock/descriptor.h"
#include "mock/runtime.h"

namespace ttmem::mock {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCompiler = "sfpi/compiler/bin/riscv-tt-elf-g++";
// The releases for shim/dispatch.cpp. In those from kFirstSlow up to them, ops crash with fast dispatch.
constexpr int kFirstSlow = 67, kFirstRepaired = 72, kLastRepaired = 81;
constexpr int kLastWithQueues = 74;  // For shim/queues.cpp.
constexpr const char* kRepairSwitch = "TTMEM_MOCK_DISPATCH";

std::string DescriptorFor(const std::string& board_or_file) {
  if (const auto cluster = MakeCluster(board_or_file, std::random_device()()))
    return WriteDescriptor(*cluster);
  std::error_code ignored;
  if (fs::exists(board_or_file, ignored) || board_or_file.find_first_of("./") != std::string::npos) {
    return ReadDescriptor(board_or_file);
  }
  throw UsageError(fmt::format("unknown board '{}': give {}, or a cluster descriptor file",
                               Printable(board_or_file), Join(BoardNames(), ", ")));
}

fs::path Helper(const char* name) {
  fs::path path = fs::path(InstallPrefix()) / "libexec/ttmem" / name;
  if (!fs::exists(path))
    throw Error(fmt::format("{} is missing: install or build ttmem again", path.string()));
  return path;
}

bool HasRealCompiler(const fs::path& root) {
  return fs::exists(root / "runtime" / kCompiler) || fs::exists(fs::path("/opt/tenstorrent") / kCompiler);
}

// Fills `to` with links to the entries of `from`, but for the one that the caller will replace.
void LinkEntries(const fs::path& from, const fs::path& to, const char* except) {
  fs::create_directories(to);
  for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
    if (entry.path().filename() != except) fs::create_symlink(entry.path(), to / entry.path().filename());
  }
}

// The runtime looks for its compiler under its root, so it gets a root of links with ours added.
void OverlayCompiler(const fs::path& root, const fs::path& overlay) {
  LinkEntries(root, overlay, "runtime");
  LinkEntries(root / "runtime", overlay / "runtime", "sfpi");
  const fs::path compiler = overlay / "runtime" / kCompiler;
  fs::create_directories(compiler.parent_path());
  fs::create_symlink(Helper("mock-compiler"), compiler);
}

}  // namespace

Sandbox::Sandbox(const std::string& board_or_file, const std::vector<std::string>& command) {
  const std::string descriptor = DescriptorFor(board_or_file);
  const std::string runtime_root = FindRuntimeRoot(command);
  try {
    std::string folder = fs::absolute(fs::temp_directory_path() / "ttmem-mock-XXXXXX");
    if (mkdtemp(folder.data()) == nullptr) throw SystemError("cannot make " + folder);
    folder_ = folder;
    Prepare(descriptor, runtime_root);
  } catch (const fs::filesystem_error& error) {
    Remove();
    throw Error(fmt::format("cannot prepare the mock board: {}", error.what()));
  } catch (...) {
    Remove();
    throw;
  }
}

Sandbox::~Sandbox() { Remove(); }

void Sandbox::Prepare(const std::string& descriptor, const std::string& runtime_root) {
  const auto set = [&](const char* name, const std::string& value) {
    environment_.emplace_back(name, value);
  };
  const auto set_default = [&](const char* name, const std::string& value) {
    if (std::getenv(name) == nullptr) set(name, value);
  };

  const std::string path = folder_ + "/cluster.yaml";
  WriteFile(path, descriptor);
  set("TT_METAL_MOCK_CLUSTER_DESC_PATH", path);

  // Through a link, since LD_PRELOAD cannot hold a path with a space, and ttmem may be installed under one.
  const std::string shim = folder_ + "/shim.so";
  fs::create_symlink(Helper("mock-shim.so"), shim);
  const std::string preloaded = Env("LD_PRELOAD");
  set("LD_PRELOAD", preloaded.empty() ? shim : shim + ":" + preloaded);

  if (HasRealCompiler(runtime_root)) {
    set_default("TT_METAL_CACHE", folder_ + "/cache");
  } else {
    OverlayCompiler(runtime_root, folder_ + "/root");
    set("TT_METAL_RUNTIME_ROOT", folder_ + "/root");
    set("TTMEM_MOCK_SFPI", CompilerRelease(runtime_root));
    set("TT_METAL_CACHE", folder_ + "/cache");  // Stand-in kernels must never reach a real chip.
  }
  const int release = WheelRelease(runtime_root).value_or(0);
  if (release >= kFirstRepaired && release <= kLastRepaired) {
    set_default(kRepairSwitch, "1");
    if (release <= kLastWithQueues) set("TTMEM_MOCK_NO_QUEUES", "1");
  } else if (Env(kRepairSwitch) != "1") {
    notice_ = fmt::format(
        "a mock runs traces only on ttnn 0.{} to 0.{}; here their ops run once and replays do nothing, and "
        "neither traces nor program binaries take memory",
        kFirstRepaired, kLastRepaired);
  }
  if (release >= kFirstSlow && release < kFirstRepaired) set_default("TT_METAL_SLOW_DISPATCH_MODE", "1");
  set_default("TT_METAL_LOGS_PATH", folder_);  // Else ./generated appears.
  set_default("TT_METAL_INSPECTOR_RPC", "0");  // Else the job listens on a port,
  set_default("OMPI_MCA_btl", "self,vader");   // and its MPI on every interface. Ranks share memory.
  // Else each mock chip leaves a file in /dev/shm for ever.
  set_default("TT_METAL_SHM_TRACKING_DISABLED", "1");
}

void Sandbox::Remove() noexcept {
  std::error_code ignored;
  if (!folder_.empty()) fs::remove_all(folder_, ignored);  // Follows no link.
}

}  // namespace ttmem::mock
