// How `ttmem attach` talks to the thread that it has started in a job. Header-only, since both sides use it.
//
// The thread makes two empty files in memory, which the command opens through /proc: the mailbox, and one for
// a copy of the tracker. The command writes a Request to the mailbox. The thread loads the tracker, and
// appends an answer that ends in a NUL: kAccepted and the path of the ledger, or any other text as the reason
// why not.
//
// Whoever first takes the mailbox's flock decides. The tracker takes it before it changes anything, and goes
// on only if the request is still there. A command that gives up takes it, and empties the mailbox.
#pragma once

#include <array>

namespace ttmem::tracker::mailbox {

// Two paths of the tracker, as the job names them. The second is tried if the first cannot be loaded.
struct Request {
  std::array<char, 1024> library{}, fallback{};
};

inline constexpr char kAccepted = '+';

}  // namespace ttmem::tracker::mailbox
