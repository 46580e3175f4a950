#include "server/router.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "server/log.h"

namespace ttmem {
namespace {

bool Matches(const std::vector<std::string>& pattern, const std::vector<std::string>& path) {
  return std::equal(pattern.begin(), pattern.end(), path.begin(), path.end(),
                    [](const auto& wanted, const auto& part) { return wanted == "*" || wanted == part; });
}

// Without the query, which may hold a token.
std::string PathOf(const Request& request) { return request.target.substr(0, request.target.find('?')); }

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

Response JsonResponse(const Json& json) { return {.body = Dump(json, -1)}; }

Router::Router(AccessRules rules, double queries_per_second)
    : rules_(std::move(rules)), limiter_(queries_per_second) {}

void Router::Add(std::string_view path, Route route) {
  entries_.push_back({ParseTarget(path).path, std::move(route)});
}

void Router::AddPublic(std::string_view path, Route route) {
  entries_.push_back({ParseTarget(path).path, std::move(route), true});
}

Response Router::Handle(const Request& request) {
  Response response;
  try {
    response = Dispatch(request);
  } catch (const HttpError& error) {
    response = ErrorResponse(error.status(), error.what(), request.accept);
  } catch (const UsageError& error) {
    response = ErrorResponse(400, error.what(), request.accept);
  } catch (const std::exception& error) {
    response = ErrorResponse(500, error.what(), request.accept);
  }
  if (response.status == 400) ++counters_["http_bad_requests"];
  if (response.status == 401 || response.status == 403) ++counters_["http_denied"];
  if (response.status == 429) ++counters_["http_rate_limited"];
  if (response.status == 500) ++counters_["http_errors"];
  Log(Level::kDebug, "request",
      {{"peer", request.peer.name()},
       {"path", PathOf(request)},
       {"status", std::to_string(response.status)}});
  return response;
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
  const bool by_token = !request.peer.uid && call.viewer.sees_all;
  return Limited(request.peer.name() + (by_token ? " with the token" : ""),
                 [&] { return entry->route(call); });
}

Response Router::Limited(const std::string& user, const std::function<Response()>& work) {
  if (!limiter_.Allow(user, Now()))
    throw HttpError(429, "too many queries from " + user + "; ask less often");
  const Nanos start = ReadClock(CLOCK_THREAD_CPUTIME_ID);
  const auto charge = [&] { limiter_.Charge(user, ReadClock(CLOCK_THREAD_CPUTIME_ID) - start); };
  try {
    Response response = work();
    charge();
    return response;
  } catch (...) {
    charge();  // A refusal can come after a search of the history.
    throw;
  }
}

}  // namespace ttmem
