// Finds the tt-metal installation that a job is going to load.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ttmem::mock {

// The folder that holds tt_metal/ and runtime/. It is $TT_METAL_RUNTIME_ROOT, or the ttnn package of the
// Python that `command` names or is a script of, or else $TT_METAL_HOME or the package of a Python on PATH.
std::string FindRuntimeRoot(const std::vector<std::string>& command);

// 81 for the wheel of ttnn 0.81.1. None for a checkout.
std::optional<int> WheelRelease(const std::string& runtime_root);

// The release of sfpi that this installation wants, as the compiler prints it: "7.89.0[1050]".
std::string CompilerRelease(const std::string& runtime_root);

}  // namespace ttmem::mock
