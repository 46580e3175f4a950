#include "model/past.h"

namespace ttmem {

void Raise(Sample& highest, const Sample& other) {  // Unknown is below every value.
  for (const Kind kind : kKinds)
    highest.used_bytes[kind] = std::max(highest.used_bytes[kind], other.used_bytes[kind]);
  highest.temperature_celsius = std::max(highest.temperature_celsius, other.temperature_celsius);
  highest.power_watts = std::max(highest.power_watts, other.power_watts);
  highest.aiclk_mhz = std::max(highest.aiclk_mhz, other.aiclk_mhz);
}

}  // namespace ttmem
