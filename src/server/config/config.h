// The daemon's settings. deploy/ttmem.toml lists them all.
#pragma once

#include "server/alerts/rule.h"
#include "server/http/access.h"
#include "server/http/http_server.h"
#include "server/http/sockets.h"
#include "server/push/otlp_config.h"

namespace ttmem {

struct DaemonConfig {
  std::string socket;         // Empty for the default.
  std::string legacy_socket;  // Empty for the default, or kNoSocket.
  std::optional<uint32_t> socket_group;

  std::optional<TcpAddress> listen;
  TlsFiles tls;
  bool allow_plaintext = false;
  AccessRules access;

  int64_t queries_per_second = 200;
  HttpLimits limits;

  Bytes history_max_bytes = Bytes{256} << 20;
  Nanos keep_ended_ledgers = 60 * kSecond;
  bool read_allocators = true;
  bool remote_telemetry = false;
  std::string umd_python;
  bool verbose = false;

  OtlpConfig otlp;
  std::vector<AlertRule> alerts;
};

constexpr std::string_view kNoSocket = "none";

// These throw an Error, which for a fault in the text names the line and the key.
DaemonConfig LoadConfig(const std::string& path);
DaemonConfig ParseConfig(std::string_view text, const std::string& file_name);
std::string ReadToken(const std::string& path);

// Once the flags are applied: fills in what follows from the settings, and refuses those that would expose
// the host.
void Settle(DaemonConfig& config);

}  // namespace ttmem
