// Finds the process that writes a slot of a counter file. A slot holds the pid that its writer has in its own
// namespace, which may be any other process's in ours.
#pragma once

#include <sys/stat.h>

#include <map>
#include <tuple>

#include "sources/counters/counter_file.h"

namespace ttmem {

struct LiveProcess {
  int32_t pid = 0;  // In our namespace.
  std::string name;
  uint64_t start_ticks = 0;
  Nanos started_unix = 0;
};

// A search reads all of /proc, so its result is kept until the slot or the file gives a reason to doubt it.
class SlotWriters {
 public:
  // Call it before each pass over the files. Slots that the last pass did not ask for are forgotten.
  void BeginRound();
  // None if the writer has ended or cannot be seen, and several if it could be any of them.
  std::vector<LiveProcess> Of(const struct stat& status, const CounterFile& file, const CounterSlot& slot);

 private:
  struct Finding {
    std::vector<LiveProcess> writers;
    uint32_t attached = 0;
    Nanos updated_unix = 0, time = 0;
  };
  using Findings = std::map<std::tuple<dev_t, ino_t, int32_t>, Finding>;

  std::vector<LiveProcess> Search(const struct stat& status, const CounterSlot& slot);

  Findings findings_, earlier_;
  // Our pids for the processes of inner namespaces, by their own. Read at most once in a round.
  std::optional<std::multimap<int32_t, int32_t>> inner_pids_;
};

}  // namespace ttmem
