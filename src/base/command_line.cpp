#include "base/command_line.h"

#include <algorithm>
#include <initializer_list>
#include <optional>

namespace ttmem {
namespace {

using namespace std::string_view_literals;
using std::string_view;

constexpr string_view kMask = "***", kWordEnds = " \t\r\n\0"sv;

// Not <cctype>, which follows the job's locale.
bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsUpper(char c) { return c >= 'A' && c <= 'Z'; }
bool IsLower(char c) { return c >= 'a' && c <= 'z'; }
bool IsLetter(char c) { return IsUpper(c) || IsLower(c); }
bool IsAlphanumeric(char c) { return IsLetter(c) || IsDigit(c); }
bool IsInName(char c) { return IsAlphanumeric(c) || c == '_' || c == '-'; }
bool IsInDottedName(char c) { return IsInName(c) || c == '.'; }
bool IsQuote(char c) { return c == '"' || c == '\''; }
bool IsBlank(char c) { return c == ' ' || c == '\t'; }
bool IsAnyOf(char c, string_view set) { return set.find(c) != string_view::npos; }
bool IsNumber(string_view text) { return !text.empty() && std::all_of(text.begin(), text.end(), IsDigit); }

char At(string_view text, size_t at) { return at < text.size() ? text[at] : '\0'; }

size_t Skip(string_view text, size_t at, bool (*belongs)(char)) {
  while (at < text.size() && belongs(text[at])) ++at;
  return at;
}

size_t Find(string_view text, size_t at, string_view set) {
  return std::min(text.find_first_of(set, at), text.size());
}

std::string Lower(string_view text) {
  std::string lower(text);
  for (char& c : lower) c = IsUpper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

// `list` has a space before and after each entry.
bool IsListed(string_view word, string_view list) {
  if (word.empty()) return false;
  for (size_t at = list.find(word, 1); at != string_view::npos; at = list.find(word, at + 1)) {
    if (list[at - 1] == ' ' && At(list, at + word.size()) == ' ') return true;
  }
  return false;
}

bool EndsWithAny(string_view word, std::initializer_list<string_view> ends) {
  return std::any_of(ends.begin(), ends.end(), [&](string_view end) { return word.ends_with(end); });
}

// "--hfAPIKey_2" has the parts hf, api and key.
std::vector<std::string> PartsOf(string_view name) {
  std::vector<std::string> parts;
  for (size_t start = 0, end = 0; start < name.size(); start = std::max(end, start + 1)) {
    end = Skip(name, start, IsUpper);
    if (end > start + 1 && IsLower(At(name, end)) && name.substr(end) != "s") {
      --end;  // The last capital begins the next part.
    } else {
      end = Skip(name, end, IsLower);
    }
    if (end > start) parts.push_back(Lower(name.substr(start, end - start)));
  }
  return parts;
}

enum class Secrecy : unsigned char { kNone, kUnlessNumber, kSecret };

// Models have keys and tokens of their own, so those two words are judged by their neighbours.
Secrecy SecrecyOf(string_view name) {
  constexpr string_view kSecrets =
      " auth authorization bearer cookie creds jwt pass pat pw pwd sig signature ";
  constexpr string_view kOfAccess = " access api auth hf private secret ";
  constexpr string_view kOfModels =
      " bos cache cls eos first mask max min n num pad per public sep sort special stop unk ";
  // After these the value tells where a secret is, or something about it.
  constexpr string_view kAbout =
      " budget cache column count dim dims dir dtype env error field file filename folder format head heads "
      "id "
      "ids idx index layout len length limit method mode name path rate shape size states timeout ttl type ";
  if (name.size() < 2 || name == "PWD") return Secrecy::kNone;
  Secrecy secrecy = Secrecy::kNone;
  bool of_model = false;
  const std::vector<std::string> parts = PartsOf(name);
  string_view previous;
  for (const std::string& part : parts) {
    if (IsListed(part, kSecrets) || EndsWithAny(part, {"password", "passwords", "passwd", "passphrase",
                                                       "secret", "secrets", "credential", "credentials"})) {
      secrecy = Secrecy::kSecret;
    } else if (EndsWithAny(part, {"key", "keys", "token", "tokens"}) && !part.ends_with("onkey")) {
      if (IsListed(previous, kOfAccess)) {
        secrecy = Secrecy::kSecret;
      } else if (!of_model) {
        secrecy = part.ends_with("tokens") ? Secrecy::kUnlessNumber : Secrecy::kSecret;
      }
    } else if (IsListed(part, kAbout)) {
      secrecy = Secrecy::kNone;
    }
    of_model = of_model || IsListed(part, kOfModels);
    previous = part;
  }
  return secrecy;
}

struct Span {
  size_t start = 0, end = 0;
};

// A copy of a text in which spans, given from left to right, are masked.
class Masked {
 public:
  explicit Masked(string_view text) : text_(text) {}

  void Hide(Span span) {
    if (span.end <= span.start) return;
    copy_.append(text_.substr(copied_, span.start - copied_)).append(kMask);
    copied_ = span.end;
  }
  std::string Finish() { return std::move(copy_.append(text_.substr(copied_))); }

 private:
  string_view text_;
  std::string copy_;
  size_t copied_ = 0;
};

// Finds the values that are given to secret-like names, in one pass.
class NamedValues {
 public:
  NamedValues(string_view text, bool source) : text_(text), source_(source) {}

  std::string Mask() {
    if (source_ && std::none_of(text_.begin(), text_.end(), IsQuote)) return std::string(text_);
    Masked masked(text_);
    for (size_t at = 0; at < text_.size();) {
      const Span name = {at, Skip(text_, at, IsInDottedName)};
      at = std::max(name.end, at + 1);
      const Secrecy secrecy = SecrecyOf(Text(name));
      if (secrecy == Secrecy::kNone) continue;
      for (std::optional<Span> value = ValueOf(name); value; value = FurtherKey(name, at)) {
        at = std::max(at, value->end);
        if (secrecy == Secrecy::kSecret || !IsNumber(Text(*value))) masked.Hide(*value);
      }
    }
    return masked.Finish();
  }

 private:
  char operator[](size_t at) const { return At(text_, at); }
  string_view Text(Span span) const { return text_.substr(span.start, span.end - span.start); }

  // The quote that is open at a place, if any. Places must be asked for from left to right.
  char OpenQuote(size_t place) {
    for (; followed_ < place; ++followed_) {
      const char c = text_[followed_];
      if (c == '\0' || c == quote_) {
        quote_ = '\0';
      } else if (c == '\\' && (*this)[followed_ + 1] != '\0') {
        ++followed_;
      } else if (IsQuote(c) && quote_ == '\0') {
        quote_ = c;
      }
    }
    return quote_;
  }

  // The inside of "...", '...', """...""", \"...\" or f"...", if one begins here.
  std::optional<Span> Literal(size_t at) const {
    if (source_ && IsAnyOf((*this)[at], "bfru")) ++at;
    const size_t escapes = (*this)[at] == '\\' ? 1 : 0;
    const char quote = (*this)[at + escapes];
    if (!IsQuote(quote)) return std::nullopt;
    const bool triple = (*this)[at + 1] == quote && (*this)[at + 2] == quote;
    const string_view mark = text_.substr(at, triple ? 3 : escapes + 1);
    size_t end = at + mark.size();
    while ((*this)[end] != '\0' && !text_.substr(end).starts_with(mark)) {
      end += text_[end] == '\\' && (*this)[end + 1] != '\0' ? 2 : 1;
    }
    return Span{at + mark.size(), end};
  }

  // Whether a word begins here that is not the script of `sh -c`, and so is one argument whatever it holds.
  bool BeginsArgument(size_t at) const {
    if (at == 0 || text_[at - 1] != '\0') return false;
    const string_view before = text_.substr(0, at - 1);
    const string_view previous = before.substr(before.rfind('\0') + 1);
    return !(previous.size() <= 5 && previous.starts_with('-') && previous.ends_with('c') &&
             !previous.starts_with("--"));
  }

  std::optional<Span> ValueOf(Span name) {
    size_t at = name.end;
    if ((*this)[at] == '\\' && IsQuote((*this)[at + 1])) ++at;
    const bool quoted = IsQuote((*this)[at]);
    if (quoted) at += (*this)[at + 1] == ']' ? 2 : 1;
    const size_t sign = Skip(text_, at, IsBlank);
    const string_view word = Text(name);
    const bool is_flag = word.starts_with('-');

    if (IsAnyOf((*this)[sign], "=:")) return Assigned(name, quoted, sign);
    if (quoted && (*this)[sign] == ',') {  // ["--api-key", "V"] and getenv("API_KEY", "V")
      const bool is_variable = std::none_of(word.begin(), word.end(), IsLower);
      return is_flag || is_variable ? Literal(Skip(text_, sign + 1, IsBlank)) : std::nullopt;
    }
    if (!is_flag && Lower(word) != "bearer") return std::nullopt;
    if (sign == name.end && sign < text_.size() && text_[sign] == '\0') {
      if (text_.substr(sign + 1).starts_with("--")) return std::nullopt;
      return Span{sign + 1, Find(text_, sign + 1, "\0"sv)};
    }
    const size_t start = Skip(text_, sign, [](char c) { return IsBlank(c) || c == '\n'; });
    if (start == at || text_.substr(start).starts_with("--")) return std::nullopt;
    if (text_.substr(start).starts_with("\\\n")) return Value(Skip(text_, start + 2, IsBlank), kWordEnds);
    return Value(start, kWordEnds);
  }

  std::optional<Span> Assigned(Span name, bool quoted, size_t sign) {
    const bool colon = text_[sign] == ':';
    if (colon && (*this)[sign + 1] == ':') return std::nullopt;
    if (!colon && !quoted && sign == name.end && BeginsArgument(name.start))
      return Span{sign + 1, Find(text_, sign + 1, "\0"sv)};
    const size_t after = sign + (source_ && (*this)[sign + 1] == '=' ? 2 : 1);
    const size_t start = Skip(text_, after, IsBlank);
    if (colon && !quoted) {  // api_key: str | None = "V"
      constexpr size_t kLongestType = 40;
      const size_t end = Skip(text_.substr(0, start + kLongestType), start,
                              [](char c) { return IsInDottedName(c) || IsAnyOf(c, " []|"); });
      if ((*this)[end] == '=') {
        if (const auto literal = Literal(Skip(text_, end + 1, IsBlank))) return literal;
      }
    }
    // Only a program puts spaces around an equals sign. After `TOKEN= ` comes the next word.
    if (!colon && start != after && !Literal(start)) return std::nullopt;

    const char before = name.start > 0 ? text_[name.start - 1] : ' ';
    if (quoted) return Value(start, " \t\r\n,}\0"sv);
    if (before == '?' || before == '&') return Value(start, " \t\r\n&\0"sv);
    const bool is_whole = IsQuote(before) || BeginsArgument(name.start);  // -H "Cookie: a=1; b=2"
    return Value(start, is_whole ? "\0"sv : kWordEnds);
  }

  // A literal, a list, or else all up to one of `ends` or to the end of the string that it is in.
  std::optional<Span> Value(size_t start, string_view ends) {
    const char quote = OpenQuote(start), first = (*this)[start];
    if (source_ && quote != '\0' && (first == quote || first == '{')) return std::nullopt;
    if (const auto literal = Literal(start)) return literal;
    if (first == '[' && (!source_ || IsQuote((*this)[start + 1])))
      return Span{start + 1, Find(text_, start, "]\0"sv)};
    if (source_ && quote == '\0') return std::nullopt;
    if (first == '{') return Span{start + 1, Find(text_, start, "}\0"sv)};

    const size_t scheme_end = Skip(text_, start, IsLetter);
    if ((*this)[scheme_end] == ' ' && IsListed(Lower(Text({start, scheme_end})), " basic bearer token "))
      start = Skip(text_, scheme_end, IsBlank);
    size_t end = start;
    while (!IsAnyOf((*this)[end], ends) && (text_[end] != quote || IsAlphanumeric((*this)[end + 1]))) {
      end += text_[end] == '\\' && (*this)[end + 1] != '\0' ? 2 : 1;
    }
    return Span{start, end};
  }

  // Some flags take several keys. Only its looks tell a second one from an argument of another kind.
  std::optional<Span> FurtherKey(Span name, size_t at) const {
    if (text_[name.start] != '-' || at >= text_.size() || !IsAnyOf(text_[at], kWordEnds)) return std::nullopt;
    const Span next = {at + 1, Skip(text_, at + 1, IsInName)};
    const string_view word = Text(next);
    const bool random = word.size() >= 16 && word[0] != '-' && std::any_of(word.begin(), word.end(), IsDigit);
    return random && IsAnyOf((*this)[next.end], kWordEnds) ? std::optional(next) : std::nullopt;
  }

  string_view text_;
  bool source_;
  size_t followed_ = 0;
  char quote_ = '\0';
};

// Of the part of a URL after "://". Empty if it has none.
Span PasswordIn(string_view url, bool may_be_cut) {
  constexpr size_t kShortestKey = 20;
  const string_view authority = url.substr(0, url.find('/'));
  const size_t colon = authority.find(':'), sign = authority.rfind('@');
  if (sign != string_view::npos) {
    if (colon < sign) return {colon + 1, sign};
    return {0, sign >= kShortestKey ? sign : 0};  // A key in place of the user.
  }
  if (colon == string_view::npos || url[0] == '[' || IsNumber(authority.substr(colon + 1))) return {};
  // What follows the colon is no port, so it may be a password with a slash, or one whose end is missing.
  if (const size_t later = url.rfind('@'); later != string_view::npos) return {colon + 1, later};
  return may_be_cut && authority == url ? Span{colon + 1, url.size()} : Span{};
}

std::string MaskUrls(string_view text) {
  constexpr size_t kShortestCut = 200;
  Masked masked(text);
  for (size_t start = text.find("://"); start != string_view::npos;) {
    start += 3;
    const size_t next = text.find("://", start);
    const size_t end = Find(text.substr(0, next), start, " \t\r\n\"\0"sv);
    const Span password =
        PasswordIn(text.substr(start, end - start), end == text.size() && end >= kShortestCut);
    masked.Hide({start + password.start, start + password.end});
    start = next;
  }
  return masked.Finish();
}

std::string MaskKnownShapes(string_view text) {
  struct Shape {
    string_view prefix;
    size_t shortest;  // After the prefix.
    bool (*belongs)(char);
  };
  static constexpr Shape kShapes[] = {
      {"sk-", 16, IsInName},         {"sk_live_", 16, IsAlphanumeric}, {"hf_", 20, IsAlphanumeric},
      {"ghp_", 20, IsAlphanumeric},  {"gho_", 20, IsAlphanumeric},     {"ghs_", 20, IsAlphanumeric},
      {"ghu_", 20, IsAlphanumeric},  {"ghr_", 20, IsAlphanumeric},     {"github_pat_", 20, IsInName},
      {"glpat-", 20, IsInName},      {"xoxb-", 16, IsInName},          {"xoxp-", 16, IsInName},
      {"AKIA", 16, IsAlphanumeric},  {"ASIA", 16, IsAlphanumeric},     {"AIza", 30, IsInName},
      {"nvapi-", 20, IsInName},      {"gsk_", 20, IsAlphanumeric},     {"pypi-AgE", 20, IsInName},
      {"eyJhbG", 20, IsInDottedName}};
  Masked masked(text);
  for (size_t at = 0; at < text.size();) {
    size_t next = std::max(Skip(text, at, IsAlphanumeric), at + 1);
    for (const Shape& shape : kShapes) {
      if (!text.substr(at).starts_with(shape.prefix)) continue;
      const size_t end = Skip(text, at + shape.prefix.size(), shape.belongs);
      if (end - at < shape.prefix.size() + shape.shortest) continue;
      masked.Hide({at, end});
      next = end;
    }
    at = next;
  }
  return masked.Finish();
}

std::string Mask(string_view text, bool source) {
  // A mask can change how the text around it reads. One that does not settle is contrived, and goes whole.
  constexpr int kMostRounds = 4;
  std::string current(text);
  for (int round = 0; round < kMostRounds; ++round) {
    std::string next = MaskKnownShapes(NamedValues(MaskUrls(current), source).Mask());
    if (next == current) return current;
    current = std::move(next);
  }
  return std::string(kMask);
}

std::vector<string_view> WordsOf(string_view command) {
  // A process that has rewritten its title has spaces in its first word, and perhaps NULs as padding.
  const string_view first = command.substr(0, command.find('\0'));
  const bool joined = first.find_first_of(kWordEnds) != string_view::npos;
  if (joined) command = first;
  std::vector<string_view> words;
  for (size_t at = 0, end = 0; at < command.size(); at = end + 1) {
    end = Find(command, at, joined ? kWordEnds : "\0"sv);
    if (end > at || !joined) words.push_back(command.substr(at, end - at));
  }
  return words;
}

struct Interpreter {
  string_view names;
  string_view plain_letters, letters_with_value;  // Of its short options.
  string_view plain_options;
};

constexpr Interpreter kPython = {" python pypy ", "bBdEiIOPqRsStuvx", "WX", ""};
constexpr Interpreter kShell = {" sh ash bash dash ksh zsh ", "abefhiklmnprtuvxBCEHPT", "oO",
                                " --login --noprofile --norc --posix "};

// What an interpreter runs. Empty after an option that we do not know, since anything may follow that.
std::string ScriptOf(const Interpreter& interpreter, const std::vector<string_view>& words) {
  for (size_t place = 1; place < words.size(); ++place) {
    const string_view word = words[place], next = place + 1 < words.size() ? words[place + 1] : "";
    if (word == "--") return std::string(next);
    if (word.size() < 2 || !IsAnyOf(word[0], "-+")) return std::string(word);
    const size_t special = word.find_first_not_of(interpreter.plain_letters, 1);
    if (special == string_view::npos || IsListed(word, interpreter.plain_options)) continue;
    const string_view attached = word.substr(special + 1);
    if (word[special] == 'c') return "-c";
    if (word[special] == 'm') return std::string("-m ").append(attached.empty() ? next : attached);
    if (!IsAnyOf(word[special], interpreter.letters_with_value)) break;
    if (attached.empty()) ++place;
  }
  return "";
}

}  // namespace

std::string MaskSecrets(string_view command) { return Mask(command, /*source=*/false); }
std::string MaskSecretsInSource(string_view line) { return Mask(line, /*source=*/true); }

std::string MaskedCommand(string_view command) {
  std::string text = MaskSecrets(command.substr(0, command.find_last_not_of(kWordEnds) + 1));
  std::replace(text.begin(), text.end(), '\0', ' ');
  return text;
}

std::string MaskedCommand(const std::vector<std::string>& words) {
  return MaskedCommand(JoinWithNuls(words));
}

std::string ProgramAndScript(string_view command) {
  const std::vector<string_view> words = WordsOf(command);
  if (words.empty()) return "";
  std::string program(words[0]);
  const string_view file = words[0].substr(words[0].rfind('/') + 1);
  const string_view name = file.substr(0, Find(file, 0, "0123456789"));  // python3.12
  for (const Interpreter& interpreter : {kPython, kShell}) {
    if (!IsListed(name, interpreter.names) || file.ends_with(':')) continue;
    program.append(" ").append(ScriptOf(interpreter, words));
  }
  return MaskedCommand(program);
}

std::string JoinWithNuls(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text.append(word).push_back('\0');
  return text;
}

}  // namespace ttmem
