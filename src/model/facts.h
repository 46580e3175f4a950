#pragma once

#include "model/site.h"
#include "model/tensor.h"

namespace ttmem {

// A text that many facts have, and so share.
class SharedText {
 public:
  SharedText() = default;
  explicit SharedText(std::string text) : text_(std::make_shared<const std::string>(std::move(text))) {}

  const std::string& operator*() const {
    static const std::string none;
    return text_ ? *text_ : none;
  }
  const std::string* operator->() const { return &**this; }

 private:
  std::shared_ptr<const std::string> text_;
};

// All that describes a buffer, beyond where it lies and how large it is. A job has each combination once, and
// its buffers, events, kernels and failures name that by an id.
struct Facts {
  Site site;
  std::string label;
  bool top_down = false;  // The allocator searched from the top of the pool.
  SharedText op, module;  // Empty if there is none, or it is unknown.
  std::shared_ptr<const Tensor> tensor;

  // Whoever did not see what a buffer is for did not see it placed either.
  std::optional<bool> known_top_down() const {
    return top_down || site.role != Role::kUnknown ? std::optional(top_down) : std::nullopt;
  }
};

// An index into Job::facts. Number 0 always exists, and says nothing.
using FactsId = uint32_t;

}  // namespace ttmem
