// Takes a request through the access rules and the rate limit to its route, and turns errors into responses.
#pragma once

#include <deque>

#include "host/host.h"
#include "server/event_loop.h"
#include "server/http/access.h"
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

Response JsonResponse(const JsonObject& json);

class Router {
 public:
  // May throw: an HttpError or a Refusal has its own status, a UsageError gives 400, and anything else 500.
  using Route = std::function<Response(const Call&)>;

  // The rest of its work, which may take long, is done by the loop's worker.
  using SlowRoute = std::function<Later<Response>(const Call&)>;

  Router(EventLoop& loop, AccessRules rules, double queries_per_second);

  // One part of the path may be *.
  void Add(std::string_view path, Route route);
  void AddSlow(std::string_view path, SlowRoute route);
  // For what holds no data, and so needs no token and is not rate-limited.
  void AddPublic(std::string_view path, Route route);

  Response Handle(const Request& request);
  const Counters& counters() const { return counters_; }

 private:
  struct Entry {
    std::vector<std::string> path;
    Route route;
    bool is_public = false;
    SlowRoute slow_route;
  };
  struct Waiting {
    Request request;
    std::string user;
    Later<Response> work;
    std::function<void(Response)> respond;
  };

  Response Dispatch(const Request& request);
  void StartNext();
  void Count(const Request& request, const Response& response);

  EventLoop& loop_;
  std::deque<Waiting> waiting_;  // One at a time goes to the worker, which has the history to keep too.
  AccessRules rules_;
  RateLimiter limiter_;
  std::vector<Entry> entries_;
  Counters counters_;
};

}  // namespace ttmem
