#pragma once

#include <memory>

#include "base/fd.h"
#include "client/http.h"

struct ssl_st;

namespace ttmem {

// A TCP connection, with TLS if the URL asks for it: only then is OpenSSL started. All its calls share the
// request's time-out, and throw an Error that names the host.
class Connection {
 public:
  Connection(const Url& url, const HttpRequest& request);

  void Send(std::string_view bytes);
  std::string Receive();  // Empty at the end.

 private:
  void Dial();
  void StartTls();
  // Feeds OpenSSL until `step` succeeds. False if it fails, or the connection ends first.
  template <typename Step>
  bool Pump(Step step);
  bool Await(short events, Nanos deadline) const;
  void AwaitOrThrow(short events) const;
  void SendPlain(std::string_view bytes);
  std::string ReceivePlain();

  const Url& url_;
  const HttpRequest& request_;
  const Nanos deadline_;
  Fd socket_;
  std::shared_ptr<ssl_st> tls_;
};

}  // namespace ttmem
