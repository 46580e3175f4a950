// Reads the settings that make the daemon call out: [otlp] and each [[alert]].
#pragma once

#include "server/alerts/rule.h"
#include "server/config/config_table.h"
#include "server/push/otlp_config.h"

namespace ttmem {

void ReadOtlp(ConfigTable& table, OtlpConfig& config);
// Appends one.
void ReadAlert(ConfigTable& table, std::vector<AlertRule>& rules);

}  // namespace ttmem
