// The limits on unread bytes, scaled down. tests/e2e/test_api.py has the others.
#include "server/http/http_server.h"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <csignal>
#include <thread>

#include "base/files.h"
#include "server/http/sockets.h"

namespace ttmem {
namespace {

constexpr size_t kLimit = 1 << 20;
constexpr size_t kLarge = 32 << 20;  // More than a socket holds.

class UnreadBytes : public testing::Test {
 protected:
  void SetUp() override {
    Fd listener = ListenTcp(address_);
    socklen_t size = sizeof bound_;
    ASSERT_EQ(getsockname(listener.get(), &bound_, &size), 0);
    server_.Serve(std::move(listener));
    thread_ = std::thread([this] { loop_.Run(); });
  }

  void TearDown() override { Stop(); }

  // Stops the server, since its counters belong to its thread.
  uint64_t SlowReaders() {
    Stop();
    const auto found = server_.counters().find(Counter::kHttpSlowReaders);
    return found == server_.counters().end() ? 0 : found->second;
  }

  // Returns once the answer has begun, and gives its status.
  std::pair<Fd, std::string> Ask(const std::string& target) {
    Fd connection(socket(AF_INET, SOCK_STREAM, 0));
    EXPECT_EQ(connect(connection.get(), &bound_, sizeof bound_), 0);
    EXPECT_TRUE(WriteAll(connection.get(), "GET " + target + " HTTP/1.0\r\n\r\n"));
    std::string status = ReadAll(connection.get(), 12).value_or("").substr(9);
    return {std::move(connection), std::move(status)};
  }

  static size_t Drain(const Fd& connection, size_t limit = SIZE_MAX) {
    return ReadAll(connection.get(), limit).value_or("").size();
  }

 private:
  void Stop() {
    if (!thread_.joinable()) return;
    ASSERT_EQ(std::raise(SIGTERM), 0);
    thread_.join();
  }

  Response Answer(const Request& request) {
    if (request.target == "/large") return {.body = std::string(kLarge, 'x')};
    if (request.target == "/stream") return {.stream = [this](auto stream) { stream_ = std::move(stream); }};
    const auto stream = stream_.lock();
    const size_t pieces = request.target == "/flood" ? 4 : 1;
    for (size_t piece = 0; stream && piece < pieces; ++piece) stream->Send(std::string(kLimit / 2, 'x'));
    return {};
  }

  TcpAddress address_ = {"127.0.0.1"};
  sockaddr bound_{};
  EventLoop loop_;
  HttpServer server_{
      loop_,
      [this](const Request& request) { return Answer(request); },
      {.unsent_bytes_per_user = kLimit, .unsent_bytes_per_stream = kLimit, .patience = 3600 * kSecond}};
  std::weak_ptr<ResponseStream> stream_;
  std::thread thread_;
};

TEST_F(UnreadBytes, OfAUserRefuseItsRequestsUntilItReads) {
  const auto [unread, status] = Ask("/large");
  EXPECT_EQ(status, "200");
  EXPECT_EQ(Ask("/").second, "429");
  EXPECT_GT(Drain(unread), kLarge);
  EXPECT_EQ(Ask("/").second, "200");
  EXPECT_EQ(SlowReaders(), 1u);
}

TEST_F(UnreadBytes, OfAStreamCloseItButOnlyIfItFallsBehind) {
  const Fd stream = Ask("/stream").first;
  for (int piece = 0; piece < 8; ++piece) {
    Ask("/piece");
    ASSERT_EQ(Drain(stream, kLimit / 2), kLimit / 2);
  }
  Ask("/flood");
  EXPECT_LT(Drain(stream), 2 * kLimit);
  EXPECT_EQ(SlowReaders(), 1u);
}

}  // namespace
}  // namespace ttmem
