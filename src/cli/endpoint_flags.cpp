#include "cli/endpoint_flags.h"

#include "base/error.h"
#include "server/config/config.h"

namespace ttmem {

void EndpointFlags::Declare(Flags& flags, const std::string& name, const std::string& help, bool required) {
  name_ = name;
  flags.Text(name, "URL", url_, help, required);
  flags.Text("--token-file", "FILE", token_file_, "The bearer token for " + name);
  flags.Text("--ca-file", "FILE", ca_file_, "The certificates to trust for " + name + ", not the system's");
}

std::optional<Endpoint> EndpointFlags::Read() const {
  if (url_ == kNotGiven) {
    if (!token_file_.empty() || !ca_file_.empty())
      throw UsageError("--token-file and --ca-file need " + name_);
    return std::nullopt;
  }
  ParseUrl(url_);
  return Endpoint{url_, token_file_.empty() ? "" : ReadToken(token_file_), ca_file_};
}

}  // namespace ttmem
