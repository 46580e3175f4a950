#pragma once

#include "base/clock.h"
#include "views/top/keys.h"
#include "views/top/line.h"

struct screen;

namespace ttmem::top {

// Owns the terminal while it lives, and gives it back as it was, also on a signal. There can be only one.
class Terminal {
 public:
  Terminal();  // Throws an Error if there is no terminal, or it cannot place its cursor.
  ~Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;

  Size size() const;
  void Draw(const Lines& lines);
  // Waits until `deadline` at most, and may return early with no key. A resize comes as kResize.
  std::optional<Key> ReadKey(Nanos deadline);
  // The signal that has asked the program to end, or 0. Losing the terminal counts as SIGHUP.
  int stop_signal() const;

 private:
  screen* screen_ = nullptr;
  bool unicode_ = false, colours_ = false;
};

}  // namespace ttmem::top
