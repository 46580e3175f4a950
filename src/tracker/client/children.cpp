// The functions of ttmem/profile.h that watch the process's children.
#include <unistd.h>

#include <utility>

#include "family/children_watch.h"
#include "ledger/write/guest.h"
#include "ledger/write/process.h"
#include "tracker/guest/process.h"
#include "ttmem/profile.h"

using namespace ttmem;
using tracker::Quietly;

namespace {

struct Watcher {
  pid_t pid = getpid();
  family::ChildrenWatch watch{ledger::ChosenFolder(family::Membership())};
  bool begun = false;
  std::string reasons;
};

// It is never destroyed. A forked child abandons its parent's, whose thread and roll it does not have.
Watcher& CurrentWatcher() {
  static Watcher* watcher = nullptr;
  if (watcher == nullptr || watcher->pid != getpid()) watcher = new Watcher;
  return *watcher;
}

}  // namespace

void ttmem_children_prepare() {
  const ledger::Discreet discreet;
  Quietly(CurrentWatcher);
}

void ttmem_children_begin() {
  const ledger::Discreet discreet;
  Quietly([] {
    Watcher& watcher = CurrentWatcher();
    watcher.watch.Begin();
    watcher.begun = true;
  });
}

const char* ttmem_children_end() {
  const ledger::Discreet discreet;
  const char* text = "the child processes could not be watched: let this process start one more thread\n";
  Quietly([&] {
    Watcher& watcher = CurrentWatcher();
    if (!std::exchange(watcher.begun, false)) return;
    watcher.reasons.clear();
    for (const std::string& reason : watcher.watch.End()) watcher.reasons += reason + '\n';
    text = watcher.reasons.c_str();
  });
  return text;
}
