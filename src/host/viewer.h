// Who may see what. docs/security.md states these rules for users.
#pragma once

#include "base/error.h"
#include "model/snapshot.h"

namespace ttmem {

// A question that the host will not answer.
class Refusal : public Error {
 public:
  enum class Why : uint16_t { kAnonymous = 401, kDenied = 403, kNotFound = 404 };  // As HTTP has them.

  Refusal(Why why, const std::string& message) : Error(message), why_(why) {}
  Why why() const { return why_; }

 private:
  Why why_;
};

// Someone who sees totals, and who holds them.
struct Viewer {
  std::optional<uint32_t> uid;  // None over TCP.
  bool sees_all = false;        // Root, the administrators' group, or the holder of the token.

  static Viewer ThisUser();

  // Whether the arguments, buffers, stacks and failures of this process are theirs to see.
  bool MaySee(const Identity& owner) const { return sees_all || (uid && uid == owner.uid); }
  // These throw a Refusal that names the remedy.
  void Require(const Identity& owner) const;
  void RequireKnown() const;  // That there can be jobs which they may see.

  // What they may be told of it.
  Identity Shown(Identity identity) const;
  Snapshot Shown(Snapshot snapshot) const;

  auto operator<=>(const Viewer&) const = default;
};

}  // namespace ttmem
