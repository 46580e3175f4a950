#include "cli/wait/claims.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "base/error.h"
#include "base/files.h"

namespace ttmem {
namespace {

// A claim is a lock on a file that all users share. Invalid if another has it.
Fd TryClaim(const std::string& name) {
  const std::string path = fmt::format("{}/ttmem-claim-{}", LedgerFolder(), name);
  constexpr int kFlags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK;
  Fd file(open(path.c_str(), kFlags | O_CREAT | O_EXCL, 0444));
  if (file) {
    fchmod(file.get(), 0444);  // Whatever the umask.
  } else if (errno == EEXIST) {
    file.Reset(open(path.c_str(), kFlags));
  }
  if (!file)
    throw SystemError(fmt::format("cannot claim a chip in {} (set TTMEM_DIR to a shared folder)", path));
  return flock(file.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(file) : Fd();
}

// Waiters choose in turn, so that two do not each take half of what both need. Only the claims themselves
// keep them apart, so one that was stopped during its turn is not waited for.
Fd TakeTurn() {
  for (const Nanos deadline = Now() + kSecond;; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    if (Fd turn = TryClaim("turn"); turn || Now() > deadline) return turn;
  }
}

// The slots of its first boards that are all `held`, in order. Empty if there are too few.
std::vector<size_t> Fill(const Choice& choice, const std::map<size_t, Fd>& held) {
  std::vector<size_t> slots;
  size_t taken = 0;
  for (const Board& board : choice.boards) {
    if (!std::all_of(board.begin(), board.end(), [&](size_t slot) { return held.contains(slot); })) continue;
    slots.insert(slots.end(), board.begin(), board.end());
    if (++taken < choice.take) continue;
    std::sort(slots.begin(), slots.end());
    return slots;
  }
  return {};
}

}  // namespace

Claim ClaimChips(const std::vector<Slot>& slots, const std::vector<Choice>& choices, bool this_host) {
  const Fd turn = this_host ? TakeTurn() : Fd();
  Claim claim;
  std::map<size_t, Fd> held;  // What is not chosen is let go before the turn ends.
  for (size_t index = 0; index < slots.size(); ++index) {
    const Slot& slot = slots[index];
    if (!slot.free || !slot.reachable()) continue;
    Fd lock = this_host ? TryClaim(slot.pci_address) : Fd();
    if (this_host && !lock) continue;
    held[index] = std::move(lock);
    claim.free_chips += slot.chips;
  }
  for (const Choice& choice : choices) {
    for (const size_t index : Fill(choice, held)) {
      claim.names.push_back(slots[index].name);
      claim.locks.push_back(std::move(held[index]));
    }
    claim.may_be_unlinked = choice.may_be_unlinked;
    if (!claim.names.empty()) break;
  }
  return claim;
}

}  // namespace ttmem
