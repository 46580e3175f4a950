// The command's side of tracker/mailbox.h.
#pragma once

#include <optional>
#include <string>

#include "cli/attach/running_job.h"

namespace ttmem::attach {

class Delivery {
 public:
  // Hands the tracker at `library` to the thread that was given this id. None if that has not made its files
  // yet. Throws an Error.
  static std::optional<Delivery> Begin(const RunningJob& job, const std::string& id,
                                       const std::string& library);

  // The path of the ledger as the job names it, or none so far. Throws an Error with the job's reason.
  std::optional<std::string> Answer() const;
  // False if it is too late, since the tracker has begun.
  bool Withdraw() const;

 private:
  explicit Delivery(Fd mailbox) : mailbox_(std::move(mailbox)) {}

  Fd mailbox_;
};

}  // namespace ttmem::attach
