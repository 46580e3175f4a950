#include "client/endpoint.h"

#include "base/error.h"
#include "client/secrets.h"

namespace ttmem {
namespace {

HttpRequest MakeRequest(const Endpoint& server, const std::string& path, const char* accept) {
  HttpRequest request{.url = server.url.substr(0, server.url.find_last_not_of('/') + 1) + path,
                      .headers = server.headers,
                      .user = server.user,
                      .password = server.password,
                      .timeout = 30 * kSecond,
                      .ca_file = server.ca_file,
                      .largest_answer = size_t{1} << 30};
  if (!HasHeader(server.headers, "Accept")) request.headers.emplace_back("Accept", accept);
  if (!server.token.empty()) request.headers.emplace_back("Authorization", "Bearer " + server.token);
  return request;
}

// What to say of a 401.
std::string Denial(const Endpoint& server, const HttpAnswer& answer) {
  // Mimir and Cortex answer so to a request that names no tenant, whoever sends it.
  if (answer.body.find("no org id") != std::string::npos)
    return "needs a tenant; give it with --header 'X-Scope-OrgID: NAME'";
  const std::string& url = server.url;
  const bool login = !server.user.empty() || url.find('@') < url.find('/', url.find("//") + 2);
  if (login && server.token.empty()) return "does not accept the user and password" + server.Quote(answer);
  if (HasHeader(server.headers, "Authorization"))
    return "does not accept the Authorization header" + server.Quote(answer);
  if (answer.wants_password) return "needs a user and a password; give --user and --password-file";
  return server.token.empty() ? "needs a token for this; give it with --token-file"
                              : "says that the token is wrong";
}

}  // namespace

HttpAnswer Endpoint::Get(const std::string& path, const char* accept) const {
  if (url.find_first_of("?#") != std::string::npos) {
    throw UsageError("the URL may not have a query; give a token with --token-file");
  }
  HttpAnswer answer = Fetch(MakeRequest(*this, path, accept));
  if (answer.status == 401) throw Error(name() + " " + Denial(*this, answer));
  return answer;
}

std::string Endpoint::Quote(const HttpAnswer& answer) const {
  return answer.is_page() ? "" : Excerpt(answer.body, MakeRequest(*this, "", ""));
}

}  // namespace ttmem
