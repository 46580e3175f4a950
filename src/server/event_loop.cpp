#include "server/event_loop.h"

#include <fcntl.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <list>

#include "base/worker.h"
#include "server/log.h"

namespace ttmem {
namespace {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;

void LogFailure(const std::exception& error) {
  Log(Level::kError, "a task failed", {{"error", error.what()}});
}

struct Watch {
  asio::posix::stream_descriptor descriptor;
  std::function<void()> task;

  void Wait() {
    descriptor.async_wait(asio::posix::descriptor_base::wait_read, [this](const ErrorCode& error) {
      if (error) return;
      try {
        task();
      } catch (const std::exception& failure) {
        LogFailure(failure);
      }
      Wait();
    });
  }
};

}  // namespace

class EventLoop::Impl {
 public:
  asio::io_context context{1};
  asio::signal_set signals{context, SIGTERM, SIGINT, SIGHUP};
  std::list<Watch> watches;
  Worker worker;
};

EventLoop::EventLoop() : impl_(std::make_unique<Impl>()) {
  std::signal(SIGPIPE, SIG_IGN);
  impl_->signals.async_wait([this](const ErrorCode&, int) { impl_->context.stop(); });
}

EventLoop::~EventLoop() = default;

void EventLoop::Run() {
  while (!impl_->context.stopped()) {
    try {
      impl_->context.run();
    } catch (const std::exception& error) {
      LogFailure(error);
    }
  }
}

void EventLoop::WhenReadable(int fd, std::function<void()> task) {
  impl_->watches.push_back({{impl_->context, fcntl(fd, F_DUPFD_CLOEXEC, 0)}, std::move(task)});
  impl_->watches.back().Wait();
}

Worker& EventLoop::worker() { return impl_->worker; }
void EventLoop::Post(std::function<void()> task) { asio::post(impl_->context, std::move(task)); }

void EventLoop::Finish() {
  impl_->worker.Add([this] { Post([this] { impl_->context.stop(); }); });
  impl_->context.restart();
  Run();
  impl_->worker.Drain();
}

asio::io_context& EventLoop::context() { return impl_->context; }

class Repeater::Impl {
 public:
  Impl(EventLoop& loop, std::function<Nanos()> task) : timer_(loop.context()), task_(std::move(task)) {
    RunAfter(0);
  }

  void Run() {
    Nanos delay = kSecond;
    try {
      delay = task_();
    } catch (const std::exception& error) {
      LogFailure(error);
    }
    RunAfter(delay);
  }

  void RunAfter(Nanos delay) {
    timer_.expires_after(std::chrono::nanoseconds(delay));
    timer_.async_wait([this](const ErrorCode& error) {
      if (!error) Run();
    });
  }

 private:
  asio::steady_timer timer_;
  std::function<Nanos()> task_;
};

Repeater::Repeater(EventLoop& loop, std::function<Nanos()> task)
    : impl_(std::make_unique<Impl>(loop, std::move(task))) {}

Repeater::~Repeater() = default;

void Repeater::RunSoon() { impl_->RunAfter(0); }
void Repeater::RunNow() { impl_->Run(); }

}  // namespace ttmem
