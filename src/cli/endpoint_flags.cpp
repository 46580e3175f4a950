#include "cli/endpoint_flags.h"

#include <algorithm>

#include "base/error.h"
#include "client/secrets.h"

namespace ttmem {
namespace {

constexpr const char *kTokenFile = "--token-file", *kCaFile = "--ca-file", *kUser = "--user",
                     *kPasswordFile = "--password-file", *kHeader = "--header",
                     *kHeaderFile = "--header-file";

}  // namespace

bool EndpointFlags::IsCompanion(std::string_view flag) {
  constexpr std::array kAll = {kTokenFile, kCaFile, kUser, kPasswordFile, kHeader, kHeaderFile};
  return std::find(kAll.begin(), kAll.end(), flag) != kAll.end();
}

void EndpointFlags::Declare(Flags& flags, const std::string& name, const std::string& help, bool required) {
  name_ = name;
  flags.Text(name, "URL", url_, help, required);
  flags.Text(kTokenFile, "FILE", token_file_, "The bearer token for " + name);
  flags.Text(kCaFile, "FILE", ca_file_, "The certificates to trust for " + name + ", not the system's");
  flags.Text(kUser, "NAME", user_, "The user for basic authentication at " + name);
  flags.Text(kPasswordFile, "FILE", password_file_, "That user's password");
  flags.List(kHeader, "HEADER", headers_, "Send 'Name: value' to " + name + "; may be repeated");
  flags.Text(kHeaderFile, "FILE", header_file_, "More headers, one on each line: for those that are secret");
}

std::optional<Endpoint> EndpointFlags::Read() const {
  if (url_ == kNotGiven) {
    if (!token_file_.empty() || !ca_file_.empty())
      throw UsageError("--token-file and --ca-file need " + name_);
    if (!user_.empty() || !password_file_.empty() || !headers_.empty() || !header_file_.empty())
      throw UsageError("--user, --password-file, --header and --header-file need " + name_);
    return std::nullopt;
  }
  ParseUrl(url_);
  if (user_.find(':') != std::string::npos)
    throw UsageError("--user takes a name alone; put the password in a file, and give --password-file");
  if (user_.empty() != password_file_.empty()) throw UsageError("--user and --password-file go together");

  Endpoint endpoint{.url = url_, .ca_file = ca_file_, .user = user_};
  if (!token_file_.empty()) endpoint.token = ReadSecret(token_file_);
  if (!password_file_.empty()) endpoint.password = ReadSecret(password_file_);
  if (!header_file_.empty()) endpoint.headers = ReadHeaders(header_file_);
  for (const std::string& text : headers_) {
    const std::optional<HttpHeader> header = ParseHeader(text);
    if (!header) throw UsageError("--header takes one line of the form 'Name: value'");
    endpoint.headers.push_back(*header);
  }
  const std::array logins = {!token_file_.empty(), !user_.empty(),
                             HasHeader(endpoint.headers, "Authorization")};
  if (std::count(logins.begin(), logins.end(), true) > 1)
    throw UsageError(
        "a request has one Authorization header, so give one of --token-file, --user and that header");
  return endpoint;
}

}  // namespace ttmem
