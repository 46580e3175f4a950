#include "sources/legacy/legacy_source.h"

namespace ttmem::legacy {

LegacySource::Handle LegacySource::Join(Identity identity, bool lossy) {
  return clients_.insert(clients_.end(), {.identity = std::move(identity), .lossy = lossy});
}

void LegacySource::Leave(Handle client) {
  record_count_ -= client->account.record_count();
  records_by_uid_[client->identity.uid] -= client->account.record_count();
  clients_.erase(client);
}

Outcome LegacySource::Apply(Client& client, const Request& report) {
  size_t& of_user = records_by_uid_[client.identity.uid];
  const size_t before = client.account.record_count();
  const Outcome outcome =
      client.account.Apply(report, of_user < limits_.per_user && record_count_ < limits_.in_all);
  for (size_t* count : {&of_user, &record_count_}) *count = *count - before + client.account.record_count();
  if (outcome == Outcome::kUnknownFree) {
    ++counters_.unknown_frees;
  } else if (outcome != Outcome::kApplied) {
    ++counters_.dropped_reports;
    client.lossy = true;
  }
  return outcome;
}

void LegacySource::Observe(Observation& seen) {
  std::map<int32_t, size_t> places;  // In seen.chips, by device number.
  for (const Client& client : clients_) {
    if (client.account.devices().empty()) continue;
    Process process = {.identity = client.identity, .source = SourceType::kLegacy};
    for (const auto& [number, device] : client.account.devices()) {
      const auto [place, is_new] = places.try_emplace(number, seen.chips.size());
      if (is_new) seen.chips.push_back({.index = number});
      Holding holding = {.chip = place->second, .footprint = device.footprint};
      for (Usage& usage : holding.footprint.memory) {
        usage.quality = client.lossy ? Quality::kLossy : Quality::kApproximate;
      }
      process.chips.push_back(holding);
    }
    seen.processes.push_back(std::move(process));
  }

  seen.counters[Counter::kLegacyFrames] = counters_.frames;
  seen.counters[Counter::kLegacyUnknownFrees] = counters_.unknown_frees;
  seen.counters[Counter::kLegacyDroppedReports] = counters_.dropped_reports;
  seen.counters[Counter::kLegacyMalformedStreams] = counters_.malformed_streams;
  seen.counters[Counter::kLegacyTruncatedFrames] = counters_.truncated_frames;
  seen.counters[Counter::kLegacyRefusedConnections] = counters_.refused_connections;
  seen.counters[Counter::kLegacySlowReaders] = counters_.slow_readers;
  seen.counters[Counter::kLegacyCachedReplies] = counters_.cached_replies;
}

}  // namespace ttmem::legacy
