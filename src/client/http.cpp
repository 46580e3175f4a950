#include "client/http.h"

#include <curl/curl.h>
#include <fmt/core.h>
#include <strings.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

namespace ttmem {
namespace {

constexpr size_t kLargestHeader = 64 << 10;
constexpr int kCancelMilliseconds = 100;

template <typename T, typename Result>
auto Own(T* made, Result (*release)(T*)) {
  if (made == nullptr) throw Error("cannot start libcurl");
  return std::unique_ptr<T, Result (*)(T*)>(made, release);
}

// The wheel takes its libcurl to systems that keep their certificates elsewhere than it was built to expect.
std::string SystemCertificates() {
  if (std::string chosen = Env("SSL_CERT_FILE"); !chosen.empty()) return chosen;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return "";
}

const char* OrNull(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

struct Received {
  size_t limit;
  std::string bytes;
  bool too_large = false;

  static size_t Append(char* bytes, size_t /*one*/, size_t count, void* to) {
    Received& self = *static_cast<Received*>(to);
    self.too_large = self.bytes.size() + count > self.limit;
    if (self.too_large) return 0;
    self.bytes.append(bytes, count);
    return count;
  }
};

class Transfer {
 public:
  explicit Transfer(const HttpRequest& request)
      : request_(request),
        url_(ParseUrl(request.url)),
        name_(request.daemon_socket.empty() ? url_.authority : "the daemon at " + request.daemon_socket),
        body_{request.largest_answer} {
    Set(CURLOPT_URL, request.url.c_str());
    Set(CURLOPT_PATH_AS_IS, 1L);
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    Set(CURLOPT_USERAGENT, "ttmem");
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_TIMEOUT_MS, long{request.timeout / kMillisecond});
    Set(CURLOPT_MAXFILESIZE_LARGE, static_cast<curl_off_t>(request.largest_answer));
    Set(CURLOPT_BUFFERSIZE, 256L << 10);
    Set(CURLOPT_ERRORBUFFER, detail_);
    Set(CURLOPT_HEADERFUNCTION, Received::Append);
    Set(CURLOPT_HEADERDATA, &header_);
    Set(CURLOPT_WRITEFUNCTION, Received::Append);
    Set(CURLOPT_WRITEDATA, &body_);
    if (!request.body.empty()) {
      Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): its size has been given.
      Set(CURLOPT_POSTFIELDS, request.body.data());
    }
    SetHeaders();
    if (!request.user.empty()) {
      Set(CURLOPT_USERNAME, request.user.c_str());
      Set(CURLOPT_PASSWORD, request.password.c_str());
    }
    if (request.daemon_socket.empty()) {
      SetTrust();
      SetProxy();
    } else if (request.daemon_socket.size() < sizeof(sockaddr_un::sun_path)) {
      Set(CURLOPT_UNIX_SOCKET_PATH, request.daemon_socket.c_str());
      Set(CURLOPT_PROXY, "");
    } else {
      throw Error("the path of the socket " + request.daemon_socket + " is too long");
    }
  }

  HttpAnswer Perform() {
    // curl_easy_perform() would notice a cancellation only once a second.
    const auto multi = Own(curl_multi_init(), curl_multi_cleanup);
    curl_multi_add_handle(multi.get(), easy_.get());
    int count = 0;
    while (curl_multi_perform(multi.get(), &count) == CURLM_OK && count > 0 && !Cancelled()) {
      curl_multi_poll(multi.get(), nullptr, 0, kCancelMilliseconds, nullptr);
    }
    const CURLMsg* done = curl_multi_info_read(multi.get(), &count);
    const CURLcode code = done != nullptr ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_multi_remove_handle(multi.get(), easy_.get());
    if (code != CURLE_OK) throw Explain(code);
    if (Get<long>(CURLINFO_RESPONSE_CODE) == 407)
      throw Error(name_ + " is unreachable: the proxy answered 407");
    const char* type = Get<const char*>(CURLINFO_CONTENT_TYPE);
    return {static_cast<int>(Get<long>(CURLINFO_RESPONSE_CODE)), type != nullptr ? type : "",
            std::move(body_.bytes), Get<curl_off_t>(CURLINFO_RETRY_AFTER),
            (Get<unsigned long>(CURLINFO_HTTPAUTH_AVAIL) & CURLAUTH_BASIC) != 0};
  }

 private:
  void Set(CURLoption option, auto value) { curl_easy_setopt(easy_.get(), option, value); }
  template <typename T>
  T Get(CURLINFO info) const {
    T value{};
    curl_easy_getinfo(easy_.get(), info, &value);
    return value;
  }
  bool Cancelled() const { return request_.cancel != nullptr && *request_.cancel; }

  void SetHeaders() {
    for (const auto& [name, value] : request_.headers) {
      // To libcurl, "Name:" leaves the header out and "Name;" sends it empty.
      const std::string line = value.empty() ? name + ";" : fmt::format("{}: {}", name, value);
      if (std::any_of(line.begin(), line.end(),
                      [](unsigned char byte) { return byte < ' ' || byte == 127; })) {
        throw UsageError("an HTTP header may not hold a line break or another control character");
      }
      curl_slist_append(headers_.get(), line.c_str());
    }
    Set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void SetTrust() {
    const std::string file = SystemCertificates(), folder = Env("SSL_CERT_DIR", "/etc/ssl/certs");
    const bool own = !request_.ca_file.empty();
    Set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
    Set(CURLOPT_CAINFO, OrNull(own ? request_.ca_file : file));
    Set(CURLOPT_CAPATH, own ? nullptr : folder.c_str());
    Set(CURLOPT_PROXY_CAINFO, OrNull(file));
  }

  // libcurl reads the other variables in either case. Exporters and Kubernetes' tools read this one too.
  void SetProxy() {
    const std::string proxy = Env("HTTP_PROXY");
    if (!proxy.empty() && request_.url.starts_with("http:") && getenv("http_proxy") == nullptr)
      Set(CURLOPT_PROXY, proxy.c_str());
  }

  Error Unreachable() const {
    errno = static_cast<int>(Get<long>(CURLINFO_OS_ERRNO));
    if (request_.daemon_socket.empty()) {
      // Only its message tells where libcurl tried to connect.
      const bool direct = std::strstr(detail_, (url_.host + " port " + url_.port).c_str()) != nullptr;
      return SystemError(name_ + " is unreachable" + (direct ? "" : " through the proxy"));
    }
    if (errno != EACCES) return SystemError("cannot connect to " + name_);
    return Error("cannot connect to the daemon: permission denied; ask to join the group that owns " +
                 request_.daemon_socket);
  }

  // libcurl's own message is quoted only for TLS: elsewhere it may repeat a proxy's URL, with its password.
  Error Explain(CURLcode code) const {
    const std::string_view detail = detail_;
    const std::string reason = Printable(Trim(detail.substr(detail.rfind(':') + 1)));
    if (Cancelled()) return Error("the request to " + name_ + " was cancelled");
    if (code == CURLE_FILESIZE_EXCEEDED || header_.too_large || body_.too_large) {
      return Error("the answer of " + name_ + " is larger than " + FormatBytes(request_.largest_answer));
    }
    if (const long status = Get<long>(CURLINFO_HTTP_CONNECTCODE); status >= 300) {
      return Error(fmt::format("{} is unreachable: the proxy answered {}", name_, status));
    }
    switch (code) {
      case CURLE_COULDNT_CONNECT:
        return Unreachable();
      case CURLE_OPERATION_TIMEDOUT:
        return Error(name_ + " did not answer within " + FormatDuration(request_.timeout));
      case CURLE_SSL_CACERT_BADFILE:
        return Error("cannot read PEM certificates from " +
                     (request_.ca_file.empty() ? SystemCertificates() : request_.ca_file));
      case CURLE_PEER_FAILED_VERIFICATION: {
        const bool misnamed = detail.find("subject name") != std::string_view::npos;
        const bool numeric = url_.authority.starts_with('[') ||
                             url_.host.find_first_not_of("0123456789.") == std::string::npos;
        const char* mismatch = numeric ? "IP address mismatch" : "hostname mismatch";
        return Error(name_ + " has a bad certificate: " + (misnamed ? mismatch : reason));
      }
      case CURLE_SSL_CONNECT_ERROR:
        return Error("TLS with " + name_ + " failed (" + reason + "); does it serve plain http://?");
      case CURLE_UNSUPPORTED_PROTOCOL:
      case CURLE_WEIRD_SERVER_REPLY:
        return Error(name_ + " did not answer in HTTP");
      case CURLE_GOT_NOTHING:
      case CURLE_PARTIAL_FILE:
      case CURLE_RECV_ERROR:
      case CURLE_SEND_ERROR: {
        const bool hint =
            request_.daemon_socket.empty() && request_.url.starts_with("http:") && header_.bytes.empty();
        return Error(name_ + " closed the connection before it had answered" +
                     (hint ? "; does it need https://?" : ""));
      }
      default:
        return Error(name_ + " is unreachable: " + curl_easy_strerror(code));
    }
  }

  const HttpRequest& request_;
  const Url url_;
  const std::string name_;
  Received header_{kLargestHeader}, body_;
  char detail_[CURL_ERROR_SIZE] = "";
  // Without its first line, libcurl would wait for leave to send a large body.
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_ =
      Own(curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  std::unique_ptr<CURL, void (*)(CURL*)> easy_ = Own(curl_easy_init(), curl_easy_cleanup);
};

}  // namespace

Url ParseUrl(const std::string& text) {
  if (!text.starts_with("http://") && !text.starts_with("https://")) {
    throw UsageError("a URL must begin with http:// or https://");
  }
  if (std::any_of(text.begin(), text.end(), [](unsigned char byte) { return byte <= ' ' || byte > '~'; })) {
    throw UsageError("spaces and other special characters in a URL must be percent-encoded");
  }
  const auto parsed = Own(curl_url(), curl_url_cleanup);
  const CURLUcode code = curl_url_set(parsed.get(), CURLUPART_URL, text.c_str(), 0);
  const auto part = [&](CURLUPart which, unsigned flags = 0) {
    char* found = nullptr;
    if (curl_url_get(parsed.get(), which, &found, flags) != CURLUE_OK) return std::string();
    const auto owner = Own<void>(found, curl_free);
    return std::string(found);
  };
  const std::string host = part(CURLUPART_HOST), port = part(CURLUPART_PORT);
  if (code == CURLUE_BAD_PORT_NUMBER || port == "0")
    throw UsageError("the port of a URL must be from 1 to 65535");
  if (code != CURLUE_OK || host.empty()) {
    throw UsageError("a URL must name a host, with an IPv6 address in brackets");
  }
  return {host.starts_with('[') ? host.substr(1, host.size() - 2) : host,
          part(CURLUPART_PORT, CURLU_DEFAULT_PORT), port.empty() ? host : host + ":" + port};
}

bool HasHeader(const std::vector<HttpHeader>& headers, const char* name) {
  return std::any_of(headers.begin(), headers.end(),
                     [&](const HttpHeader& header) { return strcasecmp(header.first.c_str(), name) == 0; });
}

std::string UrlEncode(std::string_view text) {
  if (text.empty()) return "";  // libcurl would look for its end.
  const auto encoded =
      Own<void>(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  return static_cast<const char*>(encoded.get());
}

HttpAnswer Fetch(const HttpRequest& request) {
  // Not left to the first handle, since older versions do not guard it against other threads.
  [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  return Transfer(request).Perform();
}

}  // namespace ttmem
