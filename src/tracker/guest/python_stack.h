// Reads the calling thread's CPython frames without the GIL.
//
// Ops run with the GIL released, and taking it under the allocator's lock could deadlock. But a thread's own
// frames cannot change while it is in a call, and each keeps its code object and that object's names alive.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ledger/records.h"

namespace ttmem::tracker {

namespace python {
struct Thread;
}  // namespace python

// Deeper stacks lose their outermost frames.
constexpr size_t kMaxPythonFrames = 128;

struct PythonFrame {
  std::string file, function;
  uint32_t line = 0;
  ledger::Witness witness;  // Only its lines and columns.
};

// A hash that tells this thread's stack from any other. 0 if the thread has no Python frames, or if the
// interpreter is not laid out as we assume.
uint64_t HashPythonStack(const python::Thread& thread) noexcept;

// Innermost first. Call it only after HashPythonStack() has returned a hash for the same stack.
std::vector<PythonFrame> ReadPythonStack();

// Why this process's Python frames cannot be read. Empty if they can, or if it has no interpreter.
std::string PythonProblem();

// Folds a word into a stack's hash.
constexpr uint64_t MixHash(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}

}  // namespace ttmem::tracker
