#include "cli/run/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/error.h"

namespace ttmem {
namespace {

// Service managers and schedulers signal the processes of a job one by one, within this time.
constexpr std::chrono::milliseconds kSignalSpread{20};

sigset_t Watched() {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH}) {
    sigaddset(&set, number);
  }
  return set;
}

// A terminal signals its whole foreground group, but tells only a session's leader of a hang-up.
bool FromTerminalToGroup(const signalfd_siginfo& signal) {
  return signal.ssi_code == SI_KERNEL && !(signal.ssi_signo == SIGHUP && getsid(0) == getpid());
}

}  // namespace

Child::Child(const std::vector<std::string>& command, const std::map<std::string, std::string>& environment,
             std::optional<Unattended> unattended)
    : unattended_(unattended.has_value()) {
  if (unattended && unattended->timeout) deadline_ = Now() + *unattended->timeout;
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  const sigset_t watched = Watched();
  sigset_t given_mask;
  sigprocmask(SIG_BLOCK, &watched, &given_mask);
  const auto given_action = std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the status would be lost.
  signals_.Reset(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
  int ends[2];
  if (!signals_ || pipe2(ends, O_CLOEXEC) != 0) throw SystemError("cannot start the job");
  const Fd from_child(ends[0]);
  Fd to_parent(ends[1]);

  // A closed stderr must not replace the job's status.
  static const auto given_pipe_action = std::signal(SIGPIPE, SIG_IGN);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_ = fork();
  if (pid_ < 0) throw SystemError("cannot start the job");
  int failure = 0;
  if (pid_ == 0) {
    for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
    if (unattended) {
      setpgid(0, 0);
      dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
      for (const int output : {STDOUT_FILENO, STDERR_FILENO}) dup2(unattended->log, output);
    }
    std::signal(SIGPIPE, given_pipe_action);
    std::signal(SIGCHLD, given_action);
    sigprocmask(SIG_SETMASK, &given_mask, nullptr);
    execvp(arguments[0], arguments.data());
    failure = errno;
    _exit(write(to_parent.get(), &failure, sizeof failure) > 0 ? 127 : 126);
  }
  to_parent.Reset();
  if (read(from_child.get(), &failure, sizeof failure) <= 0) {
    if (!unattended) witness_.emplace();
    return;
  }
  waitpid(pid_, nullptr, 0);
  if (failure == ENOENT) throw Error(command[0] + ": command not found", 127);
  errno = failure;
  throw Error(SystemError("cannot run " + command[0]).what(), 126);
}

Child::~Child() {
  // Its group cannot be another's while we have children left to reap.
  if (unattended_ && HasChildren()) kill(-pid_, SIGKILL);
  StopWatching();
}

void Child::Wait(Nanos timeout, int also) {
  pollfd waiting[] = {{signals_.get(), POLLIN, 0}, {also, POLLIN, 0}};
  const timespec limit{timeout / kSecond, timeout % kSecond};
  ppoll(waiting, 2, &limit, nullptr);
  if (!status_ && Now() >= deadline_) {
    timed_out_ = true;
    kill(-pid_, SIGKILL);
  }
  if (waiting[0].revents == 0) return;
  PassOnSignals();
  Reap();
}

void Child::StopWatching() {
  const sigset_t watched = Watched();
  sigprocmask(SIG_UNBLOCK, &watched, nullptr);
}

void Child::Reap() {
  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (witness_) witness_->NoteReaped(ended);
    if (ended != pid_ || status_) continue;
    witness_.reset();
    fatal_signal_ = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    status_ = WIFSIGNALED(status) ? 128 + fatal_signal_ : WEXITSTATUS(status);
  }
}

void Child::PassOnSignals() {
  std::vector<signalfd_siginfo> received;
  for (signalfd_siginfo signal{}; read(signals_.get(), &signal, sizeof signal) > 0;) {
    if (signal.ssi_signo != SIGCHLD) received.push_back(signal);
  }
  if (unattended_) {
    for (const signalfd_siginfo& signal : received) {
      const auto number = static_cast<int>(signal.ssi_signo);
      if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT)
        interruption_ = number;
    }
    if (interruption_ != 0 && !status_) kill(-pid_, SIGKILL);
    return;
  }
  if (received.empty() || status_) return;
  std::this_thread::sleep_for(kSignalSpread);
  const uint64_t witnessed = witnessed_ | (witness_ ? witness_->TakeSignals() : 0);
  witnessed_ = witnessed & PendingSignals(getpid());  // These came during the pause.

  const bool in_our_group = getpgid(pid_) == getpgrp();
  for (const signalfd_siginfo& signal : received) {
    const bool to_group = (witnessed >> (signal.ssi_signo - 1) & 1) != 0 || FromTerminalToGroup(signal);
    if (!(to_group && in_our_group) && static_cast<pid_t>(signal.ssi_pid) != pid_)
      kill(pid_, static_cast<int>(signal.ssi_signo));
  }
}

bool HasChildren() {
  siginfo_t child{};
  return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

}  // namespace ttmem
