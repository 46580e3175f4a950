#include "sources/ledger/site_resolver.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace ttmem {
namespace {

constexpr size_t kLargestSource = size_t{4} << 20;
constexpr size_t kLargestCache = size_t{32} << 20;
constexpr size_t kLongestLine = 200;

bool InRuntimePackage(std::string_view path) {
  const std::initializer_list<std::string_view> marks = {"-packages/ttnn/", "/ttnn/ttnn/", "<frozen ",
                                                         "/usr/include/"};
  return std::any_of(marks.begin(), marks.end(), [&](auto mark) { return path.find(mark) != path.npos; });
}

bool IsRuntimeModule(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const std::initializer_list<std::string_view> starts = {"libtt_",   "libtt-",    "_ttnn",  "libdevice.",
                                                          "libc.",    "libstdc++", "libc++", "libgcc",
                                                          "ld-linux", "libpython", "python"};
  return InRuntimePackage(path) ||
         std::any_of(starts.begin(), starts.end(), [&](auto s) { return name.starts_with(s); });
}

}  // namespace

Site SiteResolver::Resolve(const ledger::Site& recorded) {
  Site site{.scope = recorded.scope};
  for (const ledger::SiteFrame& entry : recorded.frames) {
    if (entry.kind == ledger::FrameKind::kPython) {
      site.frames.push_back(
          {.file = entry.file, .line = static_cast<uint32_t>(entry.position), .function = entry.function});
      continue;
    }
    auto module = modules_.find(entry.file);
    if (module == modules_.end()) {
      module = modules_.try_emplace(entry.file, files_.Open(entry.file), entry.file, entry.function).first;
    }
    for (const Frame& frame : module->second.Resolve(entry.position)) {
      site.frames.emplace_back(frame).runtime = IsRuntimeModule(entry.file);
    }
  }
  for (Frame& frame : site.frames) {
    frame.runtime = frame.runtime || InRuntimePackage(frame.file);
    if (!frame.runtime && frame.line > 0) frame.source = SourceLine(frame.file, frame.line);
  }
  return site;
}

std::string SiteResolver::SourceLine(const std::string& path, uint32_t line) {
  if (source_bytes_ > kLargestCache) {
    sources_.clear();
    source_bytes_ = 0;
  }
  const auto [entry, fresh] = sources_.try_emplace(path);
  SourceFile& source = entry->second;
  if (const Fd file = fresh ? files_.Open(path) : Fd()) {
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    source.text = ReadAll(file.get(), kLargestSource).value_or("");
    if (source.text.starts_with(kByteOrderMark)) source.text.erase(0, kByteOrderMark.size());
    source.lines = Split(source.text, '\n');
    source_bytes_ += source.text.size();
  }
  return line <= source.lines.size() ? Shorten(Trim(source.lines[line - 1]), kLongestLine) : "";
}

}  // namespace ttmem
