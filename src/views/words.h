// How all views name chips, processes and readings.
#pragma once

#include "model/job.h"
#include "model/snapshot.h"

namespace ttmem {

// The text, or "N/A" if it is empty.
std::string OrUnknown(const std::string& text);
// "42°C", "12 W" or "N/A". The unit brings its own space.
std::string Quantity(std::optional<double> value, std::string_view unit = "", int digits = 0);
// "running", "exited" or "killed".
std::string StateName(JobState state);
// "mock" or "simulated". Empty for a real chip, whether it is a host's or a job's.
std::string Unreal(const auto& chip) { return chip.simulated ? "simulated" : chip.mock ? "mock" : ""; }
// "n150", or "n150 (mock)".
std::string BoardName(const Chip& chip);
// "[32,8,16384,64]"
std::string ShapeText(const std::vector<uint32_t>& shape);
// "[32,8,16384,64] bf16", and in full with its layouts and its placement.
std::string TensorText(const Tensor& tensor, bool in_full = false);
// "Matmul" for "MatmulDeviceOperation".
std::string ShortOp(std::string_view op);
// "35.0 KiB", "-2.00 KiB" or "N/A".
std::string MarginText(std::optional<int64_t> bytes);
// "4242", or "N/A".
std::string PidText(const Identity& identity);
// "python serve.py": the interpreter's folder would crowd out the script's name.
std::string CommandWithoutFolder(const std::string& command);

}  // namespace ttmem
