// Runs a few lines of Python in the job, for what only Python can tell.
#pragma once

#include <cstdint>
#include <string_view>

namespace ttmem::tracker {

struct PythonScript {
  const char* source;  // It may call note(word), or note(word, number).
  void (*note)(std::string_view word, uint64_t number);
};

// Has the interpreter's main thread run it, if there is one. The script must last, and its errors are
// dropped.
void RunSoon(const PythonScript& script) noexcept;

}  // namespace ttmem::tracker
