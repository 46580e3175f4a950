#pragma once

namespace ttmem::top {

// A byte that was typed, or one of these.
using Key = int;
constexpr Key kTab = '\t', kEnter = '\n', kEscape = 0x1B, kBackspace = 0x7F;
constexpr Key kUp = 256, kDown = 257, kLeft = 258, kRight = 259;
constexpr Key kPageUp = 260, kPageDown = 261, kHome = 262, kEnd = 263;
constexpr Key kResize = 264;  // No key, but it calls for a new screen too.

}  // namespace ttmem::top
