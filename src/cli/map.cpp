#include <nlohmann/json.hpp>

#include "cli/explain_flags.h"
#include "views/explain/json.h"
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
    const Run run = source_.Load();
    if (output_.json()) {
      Print(Dump(MapJson(run, kind, output_.options())));
    } else {
      const std::string text = MapText(run, kind, output_.options());
      Print((text.empty() ? "No pool to draw. " + source_.NoneText(run) : text) + CaveatsText(run));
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
