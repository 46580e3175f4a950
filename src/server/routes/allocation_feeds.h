// GET /api/v1/allocations: the events of jobs, a page at a time. A feed reads the ledgers only when it is
// asked, so a slow client costs nothing, and the rate limit covers all the work that it causes.
#pragma once

#include <atomic>
#include <list>

#include "server/http/router.h"

namespace ttmem {

class AllocationFeeds {
 public:
  AllocationFeeds(Router& router, Host& host, Worker& worker);
  ~AllocationFeeds();

  // Closes the feeds that nobody reads: an open ledger cannot give back its memory.
  void Expire();

 private:
  struct Feed;
  // These are the worker's, as the feeds are.
  void Open(Feed feed, const Later<std::unique_ptr<EventFeed>>& follow);
  void Resume(const Viewer& viewer, const std::string& name);
  Response NextPage();

  Worker& worker_;
  std::list<Feed> feeds_;  // Least recently read first.
  std::atomic<bool> any_open_ = false;
};

}  // namespace ttmem
