#include "sources/ledger/source_file.h"

#include <sys/stat.h>

#include <algorithm>
#include <cctype>

#include "base/files.h"
#include "base/text.h"

namespace ttmem {
namespace {

constexpr size_t kLargestSource = size_t{4} << 20;
constexpr uint64_t kMostDecoratorLines = 1000, kMostStatementLines = 40;

Nanos ToNanos(const timespec& time) {
  return std::clamp<Nanos>(time.tv_sec, 0, INT64_MAX / kSecond - 1) * kSecond + time.tv_nsec;
}

bool InName(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; }
bool IsBlank(char c) { return c == ' ' || c == '\t'; }

bool SplitsAName(std::string_view line, size_t at) {
  return at > 0 && at < line.size() && InName(line[at - 1]) && InName(line[at]);
}

// Takes the word from the front of the text, if it is there.
bool TakeWord(std::string_view& text, std::string_view word) {
  text = Trim(text);
  if (!text.starts_with(word) || SplitsAName(text, word.size())) return false;
  text.remove_prefix(word.size());
  return true;
}

// The name that the line defines, with what follows it.
std::optional<std::string_view> Definition(std::string_view line) {
  TakeWord(line, "async");
  return TakeWord(line, "def") || TakeWord(line, "class") ? std::optional(line) : std::nullopt;
}

bool DefinitionFits(const SourceFile& file, uint64_t first_line, std::string_view name) {
  const bool decorated = Trim(file.Line(first_line)).starts_with('@');
  for (uint64_t line = first_line; line <= first_line + (decorated ? kMostDecoratorLines : 0); ++line) {
    if (std::optional<std::string_view> defined = Definition(file.Line(line)))
      return TakeWord(*defined, name);
  }
  return false;
}

// Follows the brackets of Python or C from line to line.
struct Scanner {
  // Gives the line without its comment.
  std::string_view Code(std::string_view line) {
    char quote = 0;
    for (size_t at = 0; at < line.size(); ++at) {
      const char c = line[at];
      if (quote != 0) {
        if (c == '\\') ++at;
        if (c == quote) quote = 0;
        continue;
      }
      if (c == '#') return line.substr(0, at);
      if (c == '"' || c == '\'') quote = c;
      if (c == '(' || c == '[') ++depth;
      if ((c == ')' || c == ']') && depth > 0) --depth;
    }
    return line;
  }

  int depth = 0;
};

bool ExpressionFits(const SourceFile& file, uint64_t line, const ledger::Witness& witness) {
  const std::string_view first = file.Line(line), last = file.Line(witness.end_line);
  const size_t start = witness.column, end = witness.end_column;
  if (start >= first.size() || end == 0 || end > last.size()) return false;
  if (IsBlank(first[start]) || IsBlank(last[end - 1]) || SplitsAName(first, start) || SplitsAName(last, end))
    return false;
  // No expression begins with one of the first set, or ends with one of the second.
  return std::string_view(")]},=:").find(first[start]) == std::string_view::npos &&
         std::string_view("([{=").find(last[end - 1]) == std::string_view::npos;
}

}  // namespace

std::optional<SourceFile> SourceFile::Read(const Fd& file) {
  const std::optional<std::string> raw = file ? ReadAll(file.get(), kLargestSource) : std::nullopt;
  struct stat status{};  // After the text, so that a change during the read shows.
  if (!raw || fstat(file.get(), &status) != 0) return std::nullopt;
  SourceFile source;
  source.written_unix_ = ToNanos(status.st_mtim);
  source.changed_unix_ = ToNanos(status.st_ctim);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string_view rest = *raw;
  if (rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
  source.starts_.push_back(0);
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    source.text_ += line;
    source.starts_.push_back(source.text_.size());
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<size_t>(rest.size(), 1));
  }
  return source;
}

std::string_view SourceFile::Line(uint64_t number) const {
  if (number == 0 || number > line_count()) return {};
  return std::string_view(text_).substr(starts_[number - 1], starts_[number] - starts_[number - 1]);
}

std::string SourceFile::Statement(uint64_t number) const {
  std::string joined;
  Scanner scanner;
  for (uint64_t line = number; line < number + kMostStatementLines; ++line) {
    const std::string_view code = Trim(scanner.Code(Line(line)));
    if (line == number && scanner.depth == 0) return std::string(Trim(Line(line)));
    const bool closes = code.starts_with(')') || code.starts_with(']');
    if (closes && joined.ends_with(',')) joined.pop_back();
    const bool opened = joined.empty() || joined.ends_with('(') || joined.ends_with('[');
    joined.append(opened || closes || code.empty() ? "" : " ").append(code);
    if (scanner.depth == 0) break;
  }
  return joined;
}

bool SourceFile::Continues(uint64_t number) const {
  if (Trim(Line(number)).find_first_of(".+-*/@|&") == 0) return true;
  for (uint64_t line = number - 1; line > 0 && number - line < kMostStatementLines; --line) {
    const std::string_view code = Trim(Scanner().Code(Line(line)));
    if (!code.empty()) return std::string_view("([{,\\+-/@|&").find(code.back()) != code.npos;
  }
  return false;
}

Nanos WrittenUnix(const Fd& file) {
  struct stat status{};
  return file && fstat(file.get(), &status) == 0 ? ToNanos(status.st_mtim) : 0;
}

std::optional<bool> Fits(const SourceFile& file, const ledger::Node& frame) {
  const ledger::Witness& witness = frame.witness;
  const std::string_view line = Trim(file.Line(frame.position));
  if (line.empty() || line.starts_with('#')) return false;
  const bool named = !frame.text.starts_with('<'), lambda = frame.text == "<lambda>";
  if (named && !DefinitionFits(file, witness.first_line, frame.text)) return false;
  if (lambda && file.Line(witness.first_line).find("lambda") == std::string_view::npos) return false;
  if (witness.end_line != 0) return ExpressionFits(file, frame.position, witness);
  const bool comprehension = frame.text != "<module>" && witness.first_line == frame.position &&
                             line.find(" for ") != std::string_view::npos;
  return named || lambda || comprehension ? std::optional(true) : std::nullopt;
}

}  // namespace ttmem
