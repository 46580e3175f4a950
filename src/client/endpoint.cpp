#include "client/endpoint.h"

#include "base/error.h"

namespace ttmem {

HttpAnswer Endpoint::Get(const std::string& path) const {
  if (url.find_first_of("?#") != std::string::npos) {
    throw UsageError("the URL may not have a query; give a token with --token-file");
  }
  HttpRequest request{.url = url.substr(0, url.find_last_not_of('/') + 1) + path,
                      .headers = {{"Accept", "text/plain"}},  // Errors then come as bare messages.
                      .timeout = 30 * kSecond,
                      .ca_file = ca_file,
                      .largest_answer = size_t{1} << 30};
  if (!token.empty()) request.headers.emplace_back("Authorization", "Bearer " + token);
  HttpAnswer answer = Fetch(request);
  if (answer.status != 401) return answer;
  if (!token.empty()) throw Error(name() + " says that the token is wrong");
  const bool login = url.find('@') < url.find('/', url.find("//") + 2);
  throw Error(name() + (login ? " does not accept the user and password"
                              : " needs a token for this; give it with --token-file"));
}

}  // namespace ttmem
