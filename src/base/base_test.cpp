#include <gtest/gtest.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

namespace ttmem {
namespace {

TEST(Units, SizesAreReadAsPeopleTypeThem) {
  for (const char* text : {"8G", "8 GiB", "8gb", " 8192 MB ", "8Gi", "8589934592", "8589934592 bytes"}) {
    EXPECT_EQ(ParseBytes(text), uint64_t{8} << 30) << text;
  }
  EXPECT_EQ(ParseBytes("1.5gb"), uint64_t{3} << 29);
  for (const char* text : {"", "G", "-1G", "8 GiBs", "1,5G", "nan", "inf", "1e3", "99999999999T", "8 g gb"}) {
    EXPECT_THROW(ParseBytes(text), UsageError) << text;
  }
}

TEST(Units, DurationsAreReadAsPeopleTypeThem) {
  EXPECT_EQ(ParseDuration("90"), 90 * kSecond);
  EXPECT_EQ(ParseDuration("1.5 min"), 90 * kSecond);
  EXPECT_EQ(ParseDuration("500ms"), 500 * kMillisecond);
  EXPECT_THROW(ParseDuration("soon"), UsageError);
}

TEST(Units, SizesHaveThreeFiguresAndUnknownIsNotZero) {
  EXPECT_EQ(FormatBytes(std::nullopt), "N/A");
  EXPECT_EQ(FormatBytes(0), "0 B");
  EXPECT_EQ(FormatBytes(1536), "1.50 KiB");
  EXPECT_EQ(FormatBytes((1 << 20) - 1), "1.00 MiB");
  EXPECT_EQ(FormatBytes(UINT64_MAX), "16.0 EiB");
}

TEST(Numbers, AreWholeAndInRange) {
  EXPECT_EQ(ParseNumber<uint8_t>("ff", 16), 255);
  EXPECT_EQ(ParseNumber<double>("-1.5"), -1.5);
  for (const char* text : {"", "256", "-1", "1 ", " 1", "1x"})
    EXPECT_FALSE(ParseNumber<uint8_t>(text)) << text;
}

TEST(Text, NothingThatSteersATerminalGetsThrough) {
  EXPECT_EQ(Printable("modèle 模型 °C"), "modèle 模型 °C");
  EXPECT_EQ(Printable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(Printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(Printable(std::string{'\xe2', '\x80', '\xae'}), "\\xe2\\x80\\xae");
  EXPECT_EQ(Printable("\xe6\xa8"), "\\xe6\\xa8");
}

TEST(Text, ShorteningKeepsCharactersWhole) {
  EXPECT_EQ(Shorten("ééééé", 5), "ééééé");
  EXPECT_EQ(Shorten("éééééé", 5), "éé...");
}

TEST(Text, CsvFieldsAreNeverFormulas) {
  EXPECT_EQ(CsvField("plain"), "plain");
  EXPECT_EQ(CsvField(" =1+1"), "' =1+1");
  EXPECT_EQ(CsvField("@a,\"b\""), "\"'@a,\"\"b\"\"\"");
}

}  // namespace
}  // namespace ttmem
