// Events packed for a run file, at about a third of their size in memory. Each is six unsigned LEB128
// numbers: type, time since the event before (zigzag; the first counts from 0), pool, site, address, size.
#pragma once

#include "model/event.h"

namespace ttmem {

constexpr size_t kMaxBlockEvents = 8192;

std::string PackEvents(std::span<const Event> events);

// Replaces the content of `events`. False if the block is malformed or has over kMaxBlockEvents.
bool UnpackEvents(std::string_view block, std::vector<Event>& events);

}  // namespace ttmem
