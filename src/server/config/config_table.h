// Reads a TOML file strictly: a key of the wrong type, or one that nobody asked for, is an error.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace ttmem {

// Each call leaves `value` alone if the key is absent. Errors are UsageErrors: "FILE:LINE: table.key: cause".
class ConfigTable {
 public:
  using Reader = std::function<void(ConfigTable&)>;
  static void Parse(std::string_view text, const std::string& file_name, const Reader& read);

  void Table(const std::string& key, const Reader& read);
  // Each [[key]] in turn.
  void Tables(const std::string& key, const Reader& read);
  void Switch(const std::string& key, bool& value);
  void Number(const std::string& key, int64_t& value, int64_t lowest, int64_t highest);
  void Real(const std::string& key, double& value, double lowest, double highest);
  void Text(const std::string& key, std::string& value);
  void List(const std::string& key, std::vector<std::string>& values);
  // For text with a form of its own. An Error that `take` throws is given the line and the key.
  void Text(const std::string& key, const std::function<void(const std::string&)>& take);
  // For a key that is absent, the line is that of the table.
  [[noreturn]] void Fail(const std::string& key, std::string_view cause) const;

 private:
  class Impl;
  explicit ConfigTable(Impl& impl) : impl_(impl) {}

  Impl& impl_;
};

}  // namespace ttmem
