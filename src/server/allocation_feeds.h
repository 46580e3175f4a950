// GET /api/v1/allocations: the events of jobs, a page at a time. A feed reads the ledgers only when it is
// asked, so a slow client costs nothing, and the rate limit covers all the work that it causes.
#pragma once

#include <list>

#include "server/job_finder.h"
#include "server/router.h"

namespace ttmem {

class AllocationFeeds {
 public:
  // `extra_folders` are those in which the daemon finds the ledgers of containers. Both must outlive this.
  AllocationFeeds(JobFinder& jobs, const std::vector<std::string>& extra_folders);
  ~AllocationFeeds();

  // Opens a feed, or goes on with the one that the query names. Throws an HttpError.
  Response NextPage(const Call& call);
  // Closes the feeds that nobody reads: an open ledger cannot give back its memory.
  void Expire();

 private:
  struct Feed;
  void Open(const Call& call);
  void Resume(const Call& call);

  JobFinder& jobs_;
  const std::vector<std::string>& extra_folders_;
  std::list<Feed> feeds_;  // Least recently read first.
};

}  // namespace ttmem
