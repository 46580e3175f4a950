#include "server/config/config_table.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace ttmem {

class ConfigTable::Impl {
 public:
  Impl(const toml::table& table, std::string file_name, std::string prefix)
      : table_(table), file_name_(std::move(file_name)), prefix_(std::move(prefix)) {}

  void Read(const Reader& read) {
    ConfigTable handle(*this);
    read(handle);
    for (const auto& entry : table_) {
      const std::string key(entry.first.str());
      if (std::find(known_.begin(), known_.end(), key) != known_.end()) continue;
      Fail(key, "there is no such setting; here there can be " + Join(known_, ", "));
    }
  }

  Impl Inner(const std::string& key, const toml::table& table) const {
    return {table, file_name_, prefix_ + key + "."};
  }

  // Null if absent.
  template <typename T>
  auto Find(const std::string& key, std::string_view expected) {
    known_.push_back(key);
    const auto* value = table_.get_as<T>(key);
    if (value == nullptr && table_.contains(key)) Fail(key, "must be " + std::string(expected));
    return value;
  }

  const toml::node* FindAny(const std::string& key) {
    known_.push_back(key);
    return table_.get(key);
  }

  [[noreturn]] void Fail(const std::string& key, std::string_view cause) const {
    const auto line = (table_.contains(key) ? table_.get(key)->source() : table_.source()).begin.line;
    throw UsageError(fmt::format("{}:{}: {}{}: {}", file_name_, line, prefix_, key, cause));
  }

 private:
  const toml::table& table_;
  std::string file_name_, prefix_;
  std::vector<std::string> known_;
};

void ConfigTable::Parse(std::string_view text, const std::string& file_name, const Reader& read) {
  toml::table root;
  try {
    root = toml::parse(text);
  } catch (const toml::parse_error& error) {
    // The parser does not tell the key, so the message shows how the line begins.
    const size_t number = error.source().begin.line;
    const auto lines = Split(text, '\n');
    const std::string_view line = number >= 1 && number <= lines.size() ? lines[number - 1] : "";
    const std::string key = Shorten(Printable(Trim(line.substr(0, line.find('=')))), 60);
    throw UsageError(fmt::format("{}:{}: {}: {}", file_name, number, key, error.description()));
  }
  Impl(root, file_name, "").Read(read);
}

void ConfigTable::Table(const std::string& key, const Reader& read) {
  if (const auto* table = impl_.Find<toml::table>(key, "a table")) impl_.Inner(key, *table).Read(read);
}

void ConfigTable::Tables(const std::string& key, const Reader& read) {
  const std::string expected = "tables, each under a line [[" + key + "]]";
  const auto* found = impl_.Find<toml::array>(key, expected);
  if (found == nullptr) return;
  for (const toml::node& item : *found) {
    if (!item.is_table()) impl_.Fail(key, "must be " + expected);
    impl_.Inner(key, *item.as_table()).Read(read);
  }
}

void ConfigTable::Fail(const std::string& key, std::string_view cause) const { impl_.Fail(key, cause); }

void ConfigTable::Real(const std::string& key, double& value, double lowest, double highest) {
  const toml::node* found = impl_.FindAny(key);
  if (found == nullptr) return;
  value = found->value<double>().value_or(NAN);
  if (std::isnan(value) || value < lowest || value > highest) {
    impl_.Fail(key, fmt::format("must be a number from {:g} to {:g}", lowest, highest));
  }
}

void ConfigTable::Switch(const std::string& key, bool& value) {
  if (const auto* found = impl_.Find<bool>(key, "true or false")) value = found->get();
}

void ConfigTable::Number(const std::string& key, int64_t& value, int64_t lowest, int64_t highest) {
  const std::string expected = fmt::format("a whole number from {} to {}", lowest, highest);
  const auto* found = impl_.Find<int64_t>(key, expected);
  if (found == nullptr) return;
  if (found->get() < lowest || found->get() > highest) impl_.Fail(key, "must be " + expected);
  value = found->get();
}

void ConfigTable::Text(const std::string& key, std::string& value) {
  Text(key, [&](const std::string& text) { value = text; });
}

void ConfigTable::Text(const std::string& key, const std::function<void(const std::string&)>& take) {
  const auto* found = impl_.Find<std::string>(key, "text in quotes");
  if (found == nullptr) return;
  try {
    take(found->get());
  } catch (const Error& error) {
    impl_.Fail(key, error.what());
  }
}

void ConfigTable::List(const std::string& key, std::vector<std::string>& values) {
  const auto* found = impl_.Find<toml::array>(key, "a list of texts in quotes");
  if (found == nullptr) return;
  values.clear();
  for (const toml::node& item : *found) {
    if (!item.is_string()) impl_.Fail(key, "must be a list of texts in quotes");
    values.push_back(item.as_string()->get());
  }
}

}  // namespace ttmem
