#include "mock/runtime.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

#include "base/error.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/subprocess.h"

namespace ttmem::mock {
namespace {

namespace fs = std::filesystem;

constexpr int kCommandNotFound = 127;

// Locates the package without importing it, which takes a second.
constexpr const char* kLocateTtnn = "import importlib.util; print(importlib.util.find_spec('ttnn').origin)";

std::optional<fs::path> FindProgram(const std::string& name) {
  const auto runnable = [](const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos)
    return runnable(name) ? std::optional<fs::path>(name) : std::nullopt;
  std::istringstream folders(Env("PATH", "/usr/bin:/bin"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    fs::path path = fs::path(folder.empty() ? "." : folder) / name;
    if (runnable(path)) return path;
  }
  return std::nullopt;
}

bool IsPython(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with("python") && name.find_first_not_of("0123456789.", 6) == std::string::npos;
}

// The words of a script's "#!" line.
std::vector<std::string> Interpreter(const fs::path& script) {
  std::array<char, 512> line{};
  std::ifstream(script).get(line.data(), line.size());
  if (line[0] != '#' || line[1] != '!') return {};
  std::istringstream text(&line[2]);
  std::vector<std::string> words;
  for (std::string word; text >> word;) words.push_back(word);
  return words;
}

// The Python in `python job.py`, `env A=1 python job.py` or `#!/usr/bin/env python3`.
std::optional<fs::path> FirstPython(const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (!IsPython(word)) continue;
    if (auto python = FindProgram(word)) return python;
  }
  return std::nullopt;
}

bool IsRuntimeRoot(const fs::path& folder) {
  std::error_code ignored;
  return fs::is_directory(folder / "tt_metal", ignored) && fs::is_directory(folder / "runtime", ignored);
}

std::optional<fs::path> RootOfPython(const fs::path& python) {
  const auto origin = AskPython(python, kLocateTtnn);
  if (!origin) return std::nullopt;
  fs::path package = fs::absolute(*origin).parent_path();
  if (IsRuntimeRoot(package)) return package;  // A wheel.
  fs::path checkout = package.parent_path().parent_path();
  if (IsRuntimeRoot(checkout)) return checkout;
  return std::nullopt;
}

std::optional<fs::path> RootInVariable(const char* name) {
  const std::string value = Env(name);
  if (value.empty() || !IsRuntimeRoot(value)) return std::nullopt;
  return fs::absolute(value);
}

}  // namespace

std::string FindRuntimeRoot(const std::vector<std::string>& command) {
  if (command.empty()) throw UsageError("no command to run");
  const auto program = FindProgram(command[0]);
  if (!program && access(command[0].c_str(), F_OK) != 0) {
    throw Error(fmt::format("{}: command not found", command[0]), kCommandNotFound);
  }
  if (const auto root = RootInVariable("TT_METAL_RUNTIME_ROOT")) return *root;

  auto python = program ? FirstPython(Interpreter(*program)) : std::nullopt;
  if (!python || IsPython(command[0])) python = FirstPython(command);
  if (python) {
    if (const auto root = RootOfPython(*python)) return *root;
    throw Error(
        fmt::format("{0} has no ttnn, which a mock board needs; install it with: {0} -m pip install ttnn",
                    python->string()));
  }

  if (const auto root = RootInVariable("TT_METAL_HOME")) return *root;
  // A launcher such as pytest is usually beside the Python of its environment.
  const std::string beside = program.value_or(command[0]).parent_path() / "python";
  for (const std::string& name : {beside, std::string("python"), std::string("python3")}) {
    const auto candidate = FindProgram(name);
    if (const auto root = candidate ? RootOfPython(*candidate) : std::nullopt) return *root;
  }
  throw Error(
      "no Python on PATH has ttnn, which a mock board needs; activate its environment, or set "
      "TT_METAL_RUNTIME_ROOT to a tt-metal installation");
}

std::optional<int> WheelRelease(const std::string& runtime_root) {
  constexpr std::string_view kPrefix = "ttnn-0.";
  for (const std::string& name : ListFolder(runtime_root + "/..").value_or(std::vector<std::string>())) {
    if (!name.starts_with(kPrefix) || !name.ends_with(".dist-info")) continue;
    const std::string_view rest = std::string_view(name).substr(kPrefix.size());
    return ParseNumber<int>(rest.substr(0, rest.find('.')));
  }
  return std::nullopt;
}

std::string CompilerRelease(const std::string& runtime_root) {
  std::string version = "0";
  std::string build;
  std::ifstream file(runtime_root + "/tt_metal/sfpi-version");
  for (std::string line; std::getline(file, line);) {
    std::erase_if(line, [](char c) { return c == '\'' || c == '"' || c == '\r'; });
    const std::string value = line.substr(line.find('=') + 1);
    if (line.starts_with("sfpi_version=")) version = value;
    if (line.starts_with("sfpi_build=")) build = value;
  }
  return build.empty() ? version : fmt::format("{}[{}]", version, build);
}

}  // namespace ttmem::mock
