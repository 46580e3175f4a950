// Takes a request through the access rules and the rate limit to its route, and turns errors into responses.
#pragma once

#include "server/access.h"
#include "views/status_json.h"

namespace ttmem {

// An admitted request.
struct Call {
  Viewer viewer;
  std::string argument;  // What the route's * stood for.
  std::map<std::string, std::string> query;

  // Of the query. Each throws an HttpError that names a parameter which is wrong.
  std::string Text(const std::string& name) const;  // Empty if absent.
  uint64_t Number(const std::string& name, uint64_t fallback, uint64_t highest) const;
  std::optional<Nanos> Duration(const std::string& name) const;
  bool Switch(const std::string& name) const;
  std::optional<Kind> MemoryKind() const;
  std::string JobName() const;  // A pid or a job's id; empty if absent.
};

Response JsonResponse(const Json& json);

class Router {
 public:
  // May throw: an HttpError has its own status, a UsageError gives 400, and anything else 500.
  using Route = std::function<Response(const Call&)>;

  Router(AccessRules rules, double queries_per_second);

  // One part of the path may be *.
  void Add(std::string_view path, Route route);
  // For what holds no data, and so needs no token and is not rate-limited.
  void AddPublic(std::string_view path, Route route);

  Response Handle(const Request& request);
  const std::map<std::string, uint64_t>& counters() const { return counters_; }

 private:
  struct Entry {
    std::vector<std::string> path;
    Route route;
    bool is_public = false;
  };

  Response Dispatch(const Request& request);
  Response Limited(const std::string& user, const std::function<Response()>& work);

  AccessRules rules_;
  RateLimiter limiter_;
  std::vector<Entry> entries_;
  std::map<std::string, uint64_t> counters_;
};

}  // namespace ttmem
