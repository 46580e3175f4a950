#include "sources/ledger/site_resolver.h"

#include <algorithm>
#include <set>

#include "base/command_line.h"
#include "base/python_files.h"
#include "base/text.h"

namespace ttmem {
namespace {

constexpr size_t kLargestCache = size_t{32} << 20;
constexpr size_t kLongestLine = 200;

bool IsRuntimeModule(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const std::initializer_list<std::string_view> starts = {"libtt_",   "libtt-",    "_ttnn",  "libdevice.",
                                                          "libc.",    "libstdc++", "libc++", "libgcc",
                                                          "ld-linux", "libpython", "python"};
  return InRuntimePackage(path) ||
         std::any_of(starts.begin(), starts.end(), [&](auto s) { return name.starts_with(s); });
}

// Jupyter names a cell's file by a hash of its text, and may write it after the cell has run.
bool IsNotebookCell(std::string_view path) {
  const std::vector<std::string_view> parts = Split(path, '/');
  return parts.size() >= 2 && parts[parts.size() - 2].starts_with("ipykernel_") &&
         parts.back().substr(std::min(parts.back().find_first_not_of("0123456789"), parts.back().size())) ==
             ".py";
}

std::string Quote(const SourceFile& file, uint32_t line) {
  return Shorten(MaskSecretsInSource(file.Statement(line)), kLongestLine);
}

}  // namespace

std::vector<Frame> SiteResolver::Frames(const ledger::Node& node) {
  if (node.kind == ledger::NodeKind::kPython) return {PythonFrame(node)};
  if (node.kind == ledger::NodeKind::kNative) return NativeFrames(node);
  return {};
}

bool SiteResolver::StillHolds(const SourceFile& file, const ledger::Node& node) const {
  if (IsNotebookCell(node.file)) return true;
  if (node.witness.seen_unix == 0) return file.changed_unix() <= process_.start_unix;
  if (file.changed_unix() > node.witness.seen_unix) return false;
  // Nothing tells when the interpreter read a file, nor in which folder it was then.
  const bool doubtful = file.changed_unix() > process_.process_start_unix || !node.file.starts_with('/');
  return Fits(file, node).value_or(!doubtful);
}

Frame SiteResolver::PythonFrame(const ledger::Node& node) {
  Frame frame{.file = node.file,
              .line = static_cast<uint32_t>(node.position),
              .function = node.text,
              .runtime = InRuntimePackage(node.file)};
  if (frame.runtime || frame.line == 0) return frame;

  const bool relative = !node.file.starts_with('/');
  std::set<std::string> paths;
  if (!relative) {
    paths.insert(node.file);
  } else if (node.witness.seen_unix != 0) {
    for (const std::string& folder : {node.folder, process_.first_cwd, process_.cwd}) {
      if (!folder.empty()) paths.insert(folder + "/" + node.file);
    }
  }
  std::set<std::string> quotes;
  bool changed = false;
  for (const std::string& path : paths) {
    const SourceFile* const file = Source(path);
    if (file == nullptr) continue;
    if (StillHolds(*file, node)) {
      quotes.insert(Quote(*file, frame.line));
      frame.continues = file->Continues(frame.line);
    } else if (!relative || file->changed_unix() > process_.process_start_unix) {
      changed = true;  // If it was the one that ran, any other that fits is a stranger.
    }
  }
  frame.changed = changed;
  if (quotes.size() == 1 && !changed) frame.source = *quotes.begin();
  return frame;
}

std::vector<Frame> SiteResolver::NativeFrames(const ledger::Node& node) {
  auto module = modules_.find(node.file);
  if (module == modules_.end()) {
    Fd file = files_.Open(node.file);
    const Nanos built = WrittenUnix(file);
    module = modules_.try_emplace(node.file, built, std::move(file), node).first;
  }
  std::vector<Frame> frames = module->second.symbols.Resolve(node.position);
  for (Frame& frame : frames) {
    frame.runtime = IsRuntimeModule(node.file) || InRuntimePackage(frame.file);
    const SourceFile* const file = frame.runtime || frame.line == 0 ? nullptr : Source(frame.file);
    if (file == nullptr) continue;
    frame.changed = file->written_unix() > module->second.built_unix;
    if (!frame.changed) frame.source = Quote(*file, frame.line);
  }
  return frames;
}

const SourceFile* SiteResolver::Source(const std::string& path) {
  if (source_bytes_ > kLargestCache) {
    sources_.clear();
    source_bytes_ = 0;
  }
  const auto [entry, fresh] = sources_.try_emplace(path);
  std::optional<SourceFile>& source = entry->second;
  if (fresh) {
    source = SourceFile::Read(files_.Open(path));
    source_bytes_ += path.size() + (source ? source->size() : 0);
  }
  return source ? &*source : nullptr;
}

}  // namespace ttmem
