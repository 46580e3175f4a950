#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "family/descendants.h"
#include "family/roll.h"

namespace ttmem::family {

// Tells a process that measures itself whether its descendants could have used a device meanwhile. One thread
// at a time may use it, and not in a forked child.
class ChildrenWatch {
 public:
  // Keeps a roll from now on. Of a child that opened its device earlier, only the look can tell.
  explicit ChildrenWatch(const std::string& ledger_folder);
  ~ChildrenWatch() { StopLooking(); }

  // A thread looks at the descendants from Begin() to End(), which returns the reasons of family/reasons.h.
  void Begin();
  std::vector<std::string> End();

 private:
  void KeepLooking();
  void StopLooking();

  std::unique_ptr<Roll> roll_;
  int roll_error_ = 0;
  Attendance at_begin_;
  Descendants descendants_;

  std::mutex mutex_;
  std::condition_variable stop_;
  bool stopping_ = false;
  std::thread looker_;
};

}  // namespace ttmem::family
