#pragma once

#include "ledger/reader.h"
#include "sources/ledger/owner_files.h"
#include "sources/ledger/symbols.h"

namespace ttmem {

// Turns a ledger's stacks into names, lines and source text. It caches the files that it has read, so keep it
// no longer than one batch of sites.
class SiteResolver {
 public:
  explicit SiteResolver(const OwnerFiles& files) : files_(files) {}
  Site Resolve(const ledger::Site& recorded);

 private:
  std::string SourceLine(const std::string& path, uint32_t line);

  struct SourceFile {
    std::string text;
    std::vector<std::string_view> lines;
  };

  const OwnerFiles& files_;
  std::map<std::string, Symbols> modules_;
  std::map<std::string, SourceFile> sources_;
  size_t source_bytes_ = 0;
};

}  // namespace ttmem
