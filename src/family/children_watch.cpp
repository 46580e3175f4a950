#include "family/children_watch.h"

#include <cerrno>
#include <csignal>

#include "base/random_id.h"
#include "family/reasons.h"

namespace ttmem::family {
namespace {

// A thread that is started meanwhile takes none of the job's signals.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_;
};

}  // namespace

ChildrenWatch::ChildrenWatch(const std::string& ledger_folder)
    : roll_(Roll::Create(RandomId(), ledger_folder)), roll_error_(errno) {}

void ChildrenWatch::Begin() {
  StopLooking();
  if (roll_) at_begin_ = roll_->Read();
  descendants_.Look();
  descendants_.TakeDoubtful();  // Those that have ended are no matter now.
  stopping_ = false;
  const SignalsBlocked blocked;
  looker_ = std::thread([this] { KeepLooking(); });
  pthread_setname_np(looker_.native_handle(), "ttmem-children");
}

std::vector<std::string> ChildrenWatch::End() {
  StopLooking();
  descendants_.Look();
  std::vector<std::string> reasons = DoubtReasons(descendants_.TakeDoubtful());
  if (!roll_) {
    reasons.push_back(NoRollReason(roll_error_));
  } else if (at_begin_.present > 0 || roll_->Read().entered != at_begin_.entered) {
    reasons.push_back(MeasuredApartReason());
  }
  return reasons;
}

void ChildrenWatch::KeepLooking() {
  std::unique_lock lock(mutex_);
  while (!stop_.wait_for(lock, std::chrono::nanoseconds(Descendants::kInterval), [&] { return stopping_; })) {
    try {
      descendants_.Look();
    } catch (const std::bad_alloc&) {
      continue;  // It must not end the job, and the next look makes up for it.
    }
  }
}

void ChildrenWatch::StopLooking() {
  if (!looker_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_.notify_one();
  looker_.join();
}

}  // namespace ttmem::family
