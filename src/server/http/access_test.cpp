#include "server/http/access.h"

#include <gtest/gtest.h>

#include "server/http/sockets.h"

namespace ttmem {
namespace {

int Allowed(RateLimiter& limiter, const std::string& user, Nanos now) {
  int count = 0;
  while (limiter.Allow(user, now)) ++count;
  return count;
}

TEST(RateLimiter, GivesEachUserABurstAndThenTheRate) {
  RateLimiter limiter(10);
  EXPECT_EQ(Allowed(limiter, "ana", 0), 50);
  EXPECT_EQ(Allowed(limiter, "ben", 0), 50);
  EXPECT_EQ(Allowed(limiter, "ana", 2 * kSecond), 20);
  EXPECT_EQ(Allowed(limiter, "ana", 3600 * kSecond), 50);
}

TEST(RateLimiter, MakesAUserWaitOutASlowQuery) {
  RateLimiter limiter(10);
  ASSERT_TRUE(limiter.Allow("ana", 0));
  limiter.Charge("ana", 10 * kSecond);
  EXPECT_EQ(Allowed(limiter, "ana", 14 * kSecond), 0);
  EXPECT_EQ(Allowed(limiter, "ana", 16 * kSecond), 10);
}

TEST(Viewer, AJobWithNoKnownOwnerIsNotAnAnonymousViewers) {
  EXPECT_FALSE(Viewer().MaySee(Identity()));
  EXPECT_FALSE(Viewer{.uid = 5}.MaySee(Identity()));
  EXPECT_TRUE(Viewer{.uid = 5}.MaySee(Identity{.uid = 5}));
}

TEST(TcpAddress, KnowsLoopbackHoweverItIsWritten) {
  for (const char* text :
       {"localhost:1", "127.8.8.8:0", "[::1]:80", "[0:0::1]:80", "[::ffff:127.0.0.1]:80"}) {
    EXPECT_TRUE(ParseTcpAddress(text).loopback()) << text;
  }
  for (const char* text : {"0.0.0.0:1", "[::]:1", "192.0.2.127:1"}) {
    EXPECT_FALSE(ParseTcpAddress(text).loopback()) << text;
  }
  for (const char* text :
       {"", "8080", ":80", "127.0.0.1", "127.0.0.1:", "127.0.0.1:-1", "127.example.com:1"}) {
    EXPECT_THROW(ParseTcpAddress(text), UsageError) << text;
  }
}

TEST(ParseTarget, DecodesEachPartAfterSplitting) {
  const Target target = ParseTarget("/a+b/c%2Fd?x=1+2%263&&flag&y==");
  EXPECT_EQ(target.path, (std::vector<std::string>{"a+b", "c/d"}));
  EXPECT_EQ(target.query, (std::map<std::string, std::string>{{"x", "1 2&3"}, {"flag", ""}, {"y", "="}}));
  for (const char* text : {"", "a", "/%", "/%4", "/%4g", "/%00", "/?a=%-1"}) {
    EXPECT_THROW(ParseTarget(text), HttpError) << text;
  }
}

}  // namespace
}  // namespace ttmem
