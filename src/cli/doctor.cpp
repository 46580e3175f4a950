#include <fmt/core.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/doctor/checks.h"

namespace ttmem {
namespace {

class Doctor : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Text("--python,python", "PATH", python_,
               "The Python whose tt-metal is checked (default python3); it may also follow --");
    flags.Examples("ttmem doctor\nttmem doctor -- ~/venv/bin/python");
  }

  int Execute(Host& host) override {
    const Snapshot snapshot = host.TakeSnapshot();
    doctor::Findings findings;
    doctor::CheckHardware(snapshot, findings);
    doctor::CheckAllocators(findings);
    doctor::CheckUmd(snapshot, findings);
    doctor::CheckLedgerFolder(findings);
    doctor::CheckTracker(findings);
    doctor::CheckRuntime(python_, findings);
    doctor::CheckDaemon(findings);

    constexpr std::string_view kMarks[] = {"ok", "note", "warning", "FAILED"};
    bool failed = false;
    for (const auto& [level, subject, text, remedy] : findings) {
      Print(fmt::format("{:<9}{:<14}{}\n", kMarks[static_cast<size_t>(level)], subject, Printable(text)));
      if (!remedy.empty()) Print(fmt::format("{:<23}-> {}\n", "", Printable(remedy)));
      failed = failed || level == doctor::Finding::Level::kFailure;
    }
    return failed ? 1 : 0;
  }

 private:
  std::string python_;
};

const Register<Doctor> registered("doctor",
                                  "Say what ttmem can see here, what it cannot, and how to mend that");

}  // namespace
}  // namespace ttmem
