#include "server/http/access.h"

#include <openssl/crypto.h>
#include <strings.h>

#include <algorithm>

#include "base/text.h"

namespace ttmem {
namespace {

constexpr double kBurstSeconds = 5;

// "Example.com:80" gives "Example.com", and "[::1]:80" gives "::1".
std::string HostName(const std::string& header) {
  if (header.starts_with('[')) return header.substr(1, header.find(']') - 1);
  return header.substr(0, header.find(':'));
}

bool SameSecret(std::string_view given, std::string_view secret) {
  return given.size() == secret.size() && CRYPTO_memcmp(given.data(), secret.data(), secret.size()) == 0;
}

std::optional<std::string_view> BearerToken(const Request& request) {
  constexpr std::string_view kScheme = "Bearer ";
  if (strncasecmp(request.authorization.c_str(), kScheme.data(), kScheme.size()) != 0) return std::nullopt;
  return Trim(std::string_view(request.authorization).substr(kScheme.size()));
}

}  // namespace

void CheckHost(const AccessRules& rules, const Request& request) {
  if (request.peer.uid || request.host.empty()) return;  // A browser always names the host.
  // Such a page has no token, so it can read nothing where one is needed, and is not whoever sends it.
  if (rules.token_for_everything) return;
  if (!rules.token.empty() && SameSecret(BearerToken(request).value_or(""), rules.token)) return;
  const std::string name = HostName(request.host);
  const auto same = [&](const std::string& allowed) {
    return strcasecmp(name.c_str(), allowed.c_str()) == 0;
  };
  if (same("localhost") || same("127.0.0.1") || same("::1") || same(request.peer.local_address)) return;
  if (std::any_of(rules.allowed_hosts.begin(), rules.allowed_hosts.end(), same)) return;
  throw HttpError(403, "this server is not known as '" + Printable(name) +
                           "'; allow that name with --allowed-host or http.allowed_hosts");
}

Viewer Admit(const AccessRules& rules, const Request& request, std::string_view query_token) {
  const Peer& peer = request.peer;
  if (peer.uid) {
    const bool admin =
        rules.admin_group && std::count(peer.groups.begin(), peer.groups.end(), *rules.admin_group);
    return {.uid = peer.uid, .sees_all = *peer.uid == 0 || admin};
  }
  const std::string_view token = BearerToken(request).value_or(query_token);
  if (token.empty()) {
    if (rules.token_for_everything)
      throw HttpError(401, "a token is needed: send 'Authorization: Bearer TOKEN'");
    return {};
  }
  if (!SameSecret(token, rules.token)) throw HttpError(401, "the token is wrong");
  return rules.token_holder;
}

bool RateLimiter::Allow(const std::string& user, Nanos now) {
  const double capacity = rate_ * kBurstSeconds;
  const auto level = [&](const Bucket& bucket) {
    return std::min(capacity, bucket.queries + Seconds(now - bucket.filled) * rate_);
  };
  if (Seconds(now - swept_) > kBurstSeconds) {
    std::erase_if(buckets_, [&](const auto& entry) { return level(entry.second) >= capacity; });
    swept_ = now;
  }
  Bucket& bucket = buckets_.try_emplace(user, Bucket{capacity, now}).first->second;
  bucket = {level(bucket), now};
  if (bucket.queries < 1) return false;
  --bucket.queries;
  return true;
}

bool RateLimiter::Overdrawn(const std::string& user) const {
  const auto found = buckets_.find(user);
  return found != buckets_.end() && found->second.queries + Seconds(Now() - found->second.filled) * rate_ < 0;
}

void RateLimiter::Charge(const std::string& user, Nanos cpu_time) {
  const auto found = buckets_.find(user);
  if (found != buckets_.end()) found->second.queries -= std::max(0.0, 2 * Seconds(cpu_time) * rate_ - 1);
}

}  // namespace ttmem
