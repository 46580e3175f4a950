#include "server/http/router.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "base/worker.h"
#include "server/log.h"

namespace ttmem {
namespace {

bool Matches(const std::vector<std::string>& pattern, const std::vector<std::string>& path) {
  return std::equal(pattern.begin(), pattern.end(), path.begin(), path.end(),
                    [](const auto& wanted, const auto& part) { return wanted == "*" || wanted == part; });
}

// Without the query, which may hold a token.
std::string PathOf(const Request& request) { return request.target.substr(0, request.target.find('?')); }

Response Answer(const Request& request, const std::function<Response()>& work) {
  try {
    return work();
  } catch (const HttpError& error) {
    return ErrorResponse(error.status(), error.what(), request.accept);
  } catch (const Refusal& error) {
    return ErrorResponse(static_cast<int>(error.why()), error.what(), request.accept);
  } catch (const UsageError& error) {
    return ErrorResponse(400, error.what(), request.accept);
  } catch (const std::exception& error) {
    return ErrorResponse(500, error.what(), request.accept);
  }
}

HttpError TooMany(const std::string& user) {
  return {429, "too many queries from " + user + "; ask less often"};
}

}  // namespace

std::string Call::Text(const std::string& name) const {
  const auto found = query.find(name);
  return found == query.end() ? "" : found->second;
}

uint64_t Call::Number(const std::string& name, uint64_t fallback, uint64_t highest) const {
  const std::string text = Text(name);
  if (text.empty()) return fallback;
  const std::optional<uint64_t> number = ParseNumber<uint64_t>(text);
  if (!number || *number > highest) {
    throw HttpError(400, fmt::format("{} must be a whole number from 0 to {}", name, highest));
  }
  return *number;
}

std::optional<Nanos> Call::Duration(const std::string& name) const {
  if (Text(name).empty()) return std::nullopt;
  try {
    return ParseDuration(Text(name));
  } catch (const UsageError& error) {
    throw HttpError(400, name + ": " + error.what());
  }
}

bool Call::Switch(const std::string& name) const {
  const std::string text = Text(name);
  if (text == "true" || text == "1") return true;
  if (text == "false" || text == "0" || text.empty()) return false;
  throw HttpError(400, name + " must be true or false");
}

std::optional<Kind> Call::MemoryKind() const {
  return Text("kind").empty() ? std::nullopt : std::optional(ParseKind(Text("kind")));
}

std::string Call::JobName() const { return Text(query.contains("job") ? "job" : "pid"); }

Response JsonResponse(const JsonObject& json) { return {.body = Dump(json, -1)}; }

Router::Router(EventLoop& loop, AccessRules rules, double queries_per_second)
    : loop_(loop), rules_(std::move(rules)), limiter_(queries_per_second) {}

void Router::Add(std::string_view path, Route route) {
  entries_.push_back({ParseTarget(path).path, std::move(route)});
}

void Router::AddSlow(std::string_view path, SlowRoute route) {
  entries_.push_back({.path = ParseTarget(path).path, .slow_route = std::move(route)});
}

void Router::AddPublic(std::string_view path, Route route) {
  entries_.push_back({ParseTarget(path).path, std::move(route), true});
}

Response Router::Handle(const Request& request) {
  Response response = Answer(request, [&] { return Dispatch(request); });
  if (!response.deferred) Count(request, response);
  return response;
}

void Router::Count(const Request& request, const Response& response) {
  if (response.status == 400) ++counters_[Counter::kHttpBadRequests];
  if (response.status == 401 || response.status == 403) ++counters_[Counter::kHttpDenied];
  if (response.status == 429) ++counters_[Counter::kHttpRateLimited];
  if (response.status == 500) ++counters_[Counter::kHttpErrors];
  Log(Level::kDebug, "request",
      {{"peer", request.peer.name()},
       {"path", PathOf(request)},
       {"status", std::to_string(response.status)}});
}

Response Router::Dispatch(const Request& request) {
  CheckHost(rules_, request);
  Target target = ParseTarget(request.target);
  const auto entry = std::find_if(entries_.begin(), entries_.end(),
                                  [&](const Entry& each) { return Matches(each.path, target.path); });
  if (entry == entries_.end()) throw HttpError(404, "there is nothing at " + Printable(PathOf(request)));

  Call call{.query = std::move(target.query)};
  const size_t star = std::find(entry->path.begin(), entry->path.end(), "*") - entry->path.begin();
  if (star < target.path.size()) call.argument = target.path[star];
  if (entry->is_public) return entry->route(call);

  call.viewer = Admit(rules_, request, call.Text("token"));
  // All of a host's users share its loopback address, and those without the token must not use up its share.
  const bool by_token = !request.peer.uid && call.viewer == rules_.token_holder;
  const std::string user = request.peer.name() + (by_token ? " with the token" : "");
  if (!limiter_.Allow(user, Now())) throw TooMany(user);
  const Nanos start = ReadClock(CLOCK_THREAD_CPUTIME_ID);
  Response response = Answer(request, [&]() -> Response {
    if (entry->route) return entry->route(call);
    return {.deferred = [this, request, user, work = entry->slow_route(call)](auto respond) {
      waiting_.push_back({request, user, work, std::move(respond)});
      if (waiting_.size() == 1) StartNext();
    }};
  });
  limiter_.Charge(user, ReadClock(CLOCK_THREAD_CPUTIME_ID) - start);
  return response;
}

void Router::StartNext() {
  Waiting& next = waiting_.front();
  if (limiter_.Overdrawn(next.user)) next.work = [user = next.user]() -> Response { throw TooMany(user); };
  loop_.worker().Add([this, request = next.request, work = std::exchange(next.work, {})] {
    const Nanos start = ReadClock(CLOCK_THREAD_CPUTIME_ID);
    Response response = Answer(request, work);
    loop_.Post(
        [this, response = std::move(response), cost = ReadClock(CLOCK_THREAD_CPUTIME_ID) - start]() mutable {
          const Waiting done = std::move(waiting_.front());
          waiting_.pop_front();
          limiter_.Charge(done.user, cost);
          Count(done.request, response);
          if (!waiting_.empty()) StartNext();
          done.respond(std::move(response));
        });
  });
}

}  // namespace ttmem
