#include "server/daemon.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "cli/command.h"

namespace ttmem {
namespace {

class DaemonCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Text("--config", "FILE", config_file_,
               "Settings in TOML (default $TTMEM_CONFIG); the flags override them");
    flags.Text("--listen", "ADDR:PORT", listen_, "Serve HTTP on TCP too");
    flags.Text("--legacy-socket", "PATH", legacy_socket_,
               "For clients of the prototype server, or 'none' (default /tmp/tt_allocation_server.sock)");
    flags.Text("--token-file", "FILE", token_file_, "The token that clients on TCP must send");
    flags.Text("--tls-certificate", "FILE", tls_.certificate,
               "Serve TCP with TLS, with this PEM certificate");
    flags.Text("--tls-key", "FILE", tls_.key, "The certificate's key");
    flags.List("--allowed-host", "NAME", allowed_hosts_,
               "Another name that clients without the token may call this host by; may be repeated");
    flags.Switch("--allow-plaintext", allow_plaintext_, "Serve other hosts without TLS");
    flags.Switch("--remote", remote_, "Read remote chips' telemetry through tt-umd, which opens the devices");
    flags.Switch("-v,--verbose", verbose_, "Log each allocation, free and request");
    flags.Examples(
        "ttmem daemon\n"
        "ttmem daemon --listen 127.0.0.1:8080\n"
        "ttmem daemon --config /etc/ttmem/ttmem.toml");
  }

  int Execute(Host& /*host*/) override {
    if (config_file_.empty()) config_file_ = Env("TTMEM_CONFIG");
    DaemonConfig config = config_file_.empty() ? DaemonConfig() : LoadConfig(config_file_);
    if (!listen_.empty()) config.listen = ParseTcpAddress(listen_);
    if (!legacy_socket_.empty()) config.legacy_socket = legacy_socket_;
    if (!token_file_.empty()) config.access.token = ReadToken(token_file_);
    if (!tls_.certificate.empty()) config.tls.certificate = tls_.certificate;
    if (!tls_.key.empty()) config.tls.key = tls_.key;
    for (const std::string& name : allowed_hosts_) {
      const bool has_port = std::count(name.begin(), name.end(), ':') == 1;
      if (name.empty() || has_port || name.find_first_of("/*, ") != std::string::npos)
        throw UsageError("--allowed-host takes one host's name, with no scheme, port or wildcard");
      config.access.allowed_hosts.push_back(name);
    }
    config.allow_plaintext |= allow_plaintext_;
    config.remote_telemetry |= remote_;
    config.verbose = verbose_;
    RunDaemon(std::move(config));
    return 0;
  }

 private:
  std::string config_file_, listen_, legacy_socket_, token_file_;
  std::vector<std::string> allowed_hosts_;
  TlsFiles tls_;
  bool allow_plaintext_ = false, remote_ = false, verbose_ = false;
};

const Register<DaemonCommand> registered("daemon", "Serve one view of this host, and keep its history");

}  // namespace
}  // namespace ttmem
