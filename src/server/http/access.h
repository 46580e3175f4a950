// Who is let in, and as whom. docs/security.md states these rules for users.
#pragma once

#include "host/viewer.h"
#include "server/http/message.h"

namespace ttmem {

struct AccessRules {
  std::optional<uint32_t> admin_group;
  std::string token;                  // Empty if there is none: then TCP never gives detail.
  bool token_for_everything = false;  // On TCP.
  Viewer token_holder{.sees_all = true};
  std::vector<std::string> allowed_hosts;  // Besides localhost and the address that was connected to.
};

// Refuses, with an HttpError, a TCP request for another host's name: a web page can point such a name here.
void CheckHost(const AccessRules& rules, const Request& request);
// `query_token` serves clients that cannot set a header. Throws an HttpError.
Viewer Admit(const AccessRules& rules, const Request& request, std::string_view query_token);

// A bucket for each user, which holds five seconds' worth of queries.
class RateLimiter {
 public:
  explicit RateLimiter(double queries_per_second) : rate_(queries_per_second) {}

  bool Allow(const std::string& user, Nanos now);
  bool Overdrawn(const std::string& user) const;
  // A slow query counts as several, so that over time no user takes more than half of the loop.
  void Charge(const std::string& user, Nanos cpu_time);

 private:
  struct Bucket {
    double queries = 0;
    Nanos filled = 0;
  };

  double rate_;
  std::map<std::string, Bucket> buckets_;
  Nanos swept_ = 0;
};

}  // namespace ttmem
