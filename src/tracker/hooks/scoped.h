#pragma once

#include <utility>

namespace ttmem::tracker {

// Sets a variable until the end of a scope. Hooks use it to tell the hooks nested in them what is going on.
template <typename T>
class Scoped {
 public:
  Scoped(T& variable, T value) : variable_(variable), former_(std::exchange(variable, value)) {}
  Scoped(const Scoped&) = delete;
  ~Scoped() { variable_ = former_; }

 private:
  T& variable_;
  T former_;
};

}  // namespace ttmem::tracker
