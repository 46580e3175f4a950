#pragma once

#include "ledger/reader.h"
#include "sources/ledger/owner_files.h"
#include "sources/ledger/source_file.h"
#include "sources/ledger/symbols.h"

namespace ttmem {

// Turns a ledger's frames into names, lines and source text. It caches the files that it has read, so keep it
// no longer than one batch of nodes, and make it after they have been read.
class SiteResolver {
 public:
  SiteResolver(const OwnerFiles& files, const ledger::Identity& process) : files_(files), process_(process) {}

  // Innermost first: several where the compiler has inlined calls, and none for a node that is no frame.
  std::vector<Frame> Frames(const ledger::Node& node);

 private:
  struct Module {
    Module(Nanos built, Fd file, const ledger::Node& node)
        : built_unix(built), symbols(std::move(file), node.file, node.text) {}
    Nanos built_unix;
    Symbols symbols;
  };

  Frame PythonFrame(const ledger::Node& node);
  std::vector<Frame> NativeFrames(const ledger::Node& node);
  bool StillHolds(const SourceFile& file, const ledger::Node& node) const;
  // Null if it cannot be read. Good until the next call.
  const SourceFile* Source(const std::string& path);

  const OwnerFiles& files_;
  const ledger::Identity& process_;
  std::map<std::string, Module> modules_;
  std::map<std::string, std::optional<SourceFile>> sources_;
  size_t source_bytes_ = 0;
};

}  // namespace ttmem
