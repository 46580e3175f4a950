#include "server/config/config.h"

#include <fmt/core.h>
#include <grp.h>

#include <algorithm>
#include <climits>

#include "base/files.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "client/secrets.h"
#include "host/daemon_host.h"
#include "server/config/config_table.h"
#include "server/config/push_config.h"

namespace ttmem {
namespace {

constexpr size_t kLargestFile = 1 << 20, kShortestToken = 16, kLongestToken = 1024;
constexpr Bytes kSmallestHistory = 1 << 20;

uint32_t GroupId(const std::string& name) {
  if (const group* found = getgrnam(name.c_str())) return found->gr_gid;
  if (const auto id = ParseNumber<uint32_t>(name)) return *id;
  throw Error("there is no group '" + name + "'");
}

void ReadCount(ConfigTable& table, const std::string& key, size_t& value) {
  auto number = static_cast<int64_t>(value);
  table.Number(key, number, 1, 1'000'000);
  value = number;
}

void ReadSockets(ConfigTable& table, DaemonConfig& config) {
  table.Text("http", config.socket);
  table.Text("legacy", config.legacy_socket);
  table.Text("group", [&](const std::string& name) { config.socket_group = GroupId(name); });
}

void ReadHttp(ConfigTable& table, DaemonConfig& config) {
  table.Text("listen", [&](const std::string& text) { config.listen = ParseTcpAddress(text); });
  table.Text("token_file", [&](const std::string& path) { config.access.token = ReadToken(path); });
  table.Text("tls_certificate", config.tls.certificate);
  table.Text("tls_key", config.tls.key);
  table.Switch("allow_plaintext", config.allow_plaintext);
  table.List("allowed_hosts", config.access.allowed_hosts);
}

void ReadAccess(ConfigTable& table, DaemonConfig& config) {
  table.Text("admin_group", [&](const std::string& name) { config.access.admin_group = GroupId(name); });
}

void ReadLimits(ConfigTable& table, DaemonConfig& config) {
  table.Number("queries_per_second", config.queries_per_second, 1, 1'000'000);
  ReadCount(table, "connections", config.limits.connections);
  ReadCount(table, "connections_per_user", config.limits.connections_per_user);
  table.Text("patience", [&](const std::string& text) {
    config.limits.patience = ParseDuration(text);
    if (config.limits.patience < 100 * kMillisecond) throw Error("must be at least 100ms");
  });
}

void ReadHistory(ConfigTable& table, DaemonConfig& config) {
  table.Text("max_size", [&](const std::string& text) {
    config.history_max_bytes = ParseBytes(text);
    if (config.history_max_bytes < kSmallestHistory) throw Error("must be at least 1M");
  });
  table.Text("keep_ended_ledgers",
             [&](const std::string& text) { config.keep_ended_ledgers = ParseDuration(text); });
}

std::string DefaultSocket() {
  const std::vector<std::string> paths = DaemonSocketPaths();
  if (geteuid() == 0) return paths.back();
  const std::string& path = paths.front();
  const bool only_the_systems = paths.size() == 1 && Env("TTMEM_SOCKET").empty();
  if (only_the_systems && access(path.substr(0, path.rfind('/')).c_str(), W_OK) != 0) {
    throw Error("cannot listen on " + path + ", which is root's; set XDG_RUNTIME_DIR or TTMEM_SOCKET");
  }
  return path;
}

void SettleTcp(DaemonConfig& config) {
  if (config.tls.certificate.empty() != config.tls.key.empty()) {
    throw UsageError("TLS needs both a certificate and its key");
  }
  char host_name[HOST_NAME_MAX + 1] = "";
  if (gethostname(host_name, HOST_NAME_MAX) == 0) config.access.allowed_hosts.emplace_back(host_name);
  if (config.listen->loopback()) return;

  const std::string exposed = config.listen->text() + " can be reached from other hosts, so it needs ";
  if (config.access.token.empty())
    throw UsageError(exposed + "a token: give --token-file or http.token_file");
  if (config.tls.key.empty() && !config.allow_plaintext) {
    throw UsageError(exposed +
                     "TLS: give --tls-certificate and --tls-key, or waive it with --allow-plaintext");
  }
  config.access.token_for_everything = true;
}

}  // namespace

DaemonConfig ParseConfig(std::string_view text, const std::string& file_name) {
  DaemonConfig config;
  ConfigTable::Parse(text, file_name, [&](ConfigTable& root) {
    root.Table("sockets", [&](ConfigTable& table) { ReadSockets(table, config); });
    root.Table("http", [&](ConfigTable& table) { ReadHttp(table, config); });
    root.Table("access", [&](ConfigTable& table) { ReadAccess(table, config); });
    root.Table("limits", [&](ConfigTable& table) { ReadLimits(table, config); });
    root.Table("history", [&](ConfigTable& table) { ReadHistory(table, config); });
    root.Table("otlp", [&](ConfigTable& table) { ReadOtlp(table, config.otlp); });
    root.Tables("alert", [&](ConfigTable& table) { ReadAlert(table, config.alerts); });
    root.Table("sources", [&](ConfigTable& table) { table.Switch("allocator", config.read_allocators); });
    root.Table("telemetry", [&](ConfigTable& table) {
      table.Switch("remote", config.remote_telemetry);
      table.Text("umd_python", config.umd_python);
    });
  });
  return config;
}

DaemonConfig LoadConfig(const std::string& path) {
  const std::optional<std::string> text = ReadFile(path, kLargestFile + 1);
  if (!text) throw SystemError("cannot read " + path);
  if (text->size() > kLargestFile) throw UsageError(path + ": a configuration may have at most 1 MiB");
  return ParseConfig(*text, path);
}

std::string ReadToken(const std::string& path) {
  std::string token = ReadSecretFile(path);
  const bool visible =
      std::all_of(token.begin(), token.end(), [](char each) { return each > ' ' && each <= '~'; });
  if (!visible || token.size() < kShortestToken || token.size() > kLongestToken) {
    throw UsageError(
        fmt::format("{} must hold one word of {} to {} ASCII characters; 'openssl rand -hex 32' makes one",
                    path, kShortestToken, kLongestToken));
  }
  return token;
}

void Settle(DaemonConfig& config) {
  if (config.socket.empty()) config.socket = DefaultSocket();
  if (config.listen) SettleTcp(config);
}

}  // namespace ttmem
