#include "cli/explain_flags.h"
#include "views/explain/documents.h"
#include "views/explain/text.h"

namespace ttmem {
namespace {

class Map : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    source_.Declare(flags);
    output_.Declare(flags);
    flags.Examples("ttmem map 4242 --kind l1\nttmem map train.ttmem --at failure");
  }

  int Execute(Host& host) override {
    const std::optional<Kind> kind = source_.kind();
    Run run = source_.Load(host);
    const Moment moment = source_.MomentOf(run);
    if (output_.json()) {
      Stream(MapJson(moment, kind, output_.options()), Print);
    } else {
      const std::string text = MapText(moment, kind, output_.options());
      Print((text.empty() ? "No pool to draw. " + source_.NoneText(moment) : text) + CaveatsText(run));
    }
    return 0;
  }

 private:
  BufferFlags source_;
  OutputFlags output_{24};
};

const Register<Map> registered("map", "Draw a job's address ranges with their holes");

}  // namespace
}  // namespace ttmem
