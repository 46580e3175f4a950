#include "base/units.h"
#include "cli/explain_flags.h"
#include "cli/progress_line.h"
#include "views/explain/documents.h"
#include "views/explain/text.h"

namespace ttmem {
namespace {

class Leaks : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    DeclareTarget(flags, target_);
    flags.Text("--older-than", "AGE", older_than_,
               "Also list the sites whose buffers have lived this long, such as 30s or 2h");
    output_.Declare(flags);
    flags.Examples("ttmem leaks serve.ttmem\nttmem leaks 4242 --older-than 10min");
  }

  int Execute(Host& host) override {
    std::optional<Nanos> age;
    if (!older_than_.empty()) age = ParseDuration(older_than_);
    const ExplainOptions options = output_.options();

    Run run = LoadTarget(host, target_);
    LeakSearch search;
    {
      const ProgressLine progress(run, "finding old buffers", 1);
      search = FindLeaks(run, options.grouping, age);
    }
    if (output_.json()) {
      Print(Dump(LeaksJson(search, options)));
    } else {
      const bool none_old = age && search.leaks.empty();
      Print(LeaksText(search, options) + (none_old ? "No site holds buffers that old.\n" : "") +
            CaveatsText(run));
    }
    return 0;
  }

 private:
  std::string target_, older_than_;
  OutputFlags output_{30};
};

const Register<Leaks> registered("leaks", "Find the lines whose memory keeps growing");

}  // namespace
}  // namespace ttmem
