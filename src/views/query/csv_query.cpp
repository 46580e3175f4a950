#include "views/query/csv_query.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "views/query/fields.h"
#include "views/table.h"

namespace ttmem {
namespace {

std::string_view Option(CsvQuery::Subject subject) {
  return subject == CsvQuery::Subject::kChip ? "--query-chip" : "--query-process";
}

bool Offered(const QueryField& field, CsvQuery::Subject subject) {
  return !field.of_process || subject == CsvQuery::Subject::kProcess;
}

// nvidia-smi puts a space after each comma. A quote counts only right after the comma, so it gets none.
std::string Line(const std::vector<std::string>& cells) {
  std::string line;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (i > 0) line += cells[i].starts_with('"') ? "," : ", ";
    line += cells[i];
  }
  return line + "\n";
}

}  // namespace

CsvQuery::CsvQuery(Subject subject, std::string_view fields, std::string_view format) : subject_(subject) {
  for (const std::string_view part : Split(format, ',')) {
    const std::string_view word = Trim(part);
    if (word == "noheader") {
      header_ = false;
    } else if (word == "nounits") {
      units_ = false;
    } else if (word != "csv") {
      throw UsageError(fmt::format("'{}' is no format; use --format=csv[,noheader][,nounits]", word));
    }
  }
  for (const std::string_view part : Split(fields, ',')) {
    const std::string_view name = Trim(part);
    const auto& all = QueryFields();
    const auto field = std::find_if(all.begin(), all.end(), [&](const QueryField& each) {
      return Offered(each, subject) &&
             std::find(each.names.begin(), each.names.end(), name) != each.names.end();
    });
    if (field == all.end())
      throw UsageError(fmt::format("'{}' is no field; {}=help lists them", name, Option(subject)));
    columns_.emplace_back(name, &*field);
  }
}

std::string CsvQuery::Header() const {
  if (!header_) return "";
  std::vector<std::string> cells;
  cells.reserve(columns_.size());
  for (const auto& [name, field] : columns_) {
    cells.push_back(field->unit.empty() ? name : fmt::format("{} [{}]", name, field->unit));
  }
  return Line(cells);
}

std::string CsvQuery::Rows(const Snapshot& snapshot) const {
  std::string text;
  const auto add = [&](const QueryRow& row) {
    std::vector<std::string> cells;
    for (const auto& [name, field] : columns_) {
      const std::string value = field->value(row);
      const bool with_unit = units_ && !field->unit.empty();
      cells.push_back(value.empty() ? "N/A" : with_unit ? fmt::format("{} {}", value, field->unit) : value);
    }
    text += Line(cells);
  };
  if (subject_ == Subject::kChip) {
    for (const Chip& chip : snapshot.chips) add({snapshot, chip, chip.footprint});
    return text;
  }
  for (const Process& process : snapshot.processes) {
    for (const Holding& holding : process.chips) {
      add({snapshot, snapshot.chips[holding.chip], holding.footprint, &process, &holding});
    }
  }
  return text;
}

std::string CsvQuery::Help(Subject subject) {
  Table table({"Field", "Unit", "Also called"});
  for (const QueryField& field : QueryFields()) {
    if (!Offered(field, subject)) continue;
    table.Add({field.names.front(), std::string(field.unit),
               Join({field.names.begin() + 1, field.names.end()}, ", ")});
  }
  return table.Render();
}

}  // namespace ttmem
