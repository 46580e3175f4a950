#include "base/units.h"
#include "cli/explain_flags.h"
#include "cli/progress_line.h"
#include "host/untracked.h"
#include "views/explain/documents.h"
#include "views/explain/text.h"

namespace ttmem {
namespace {

class Buffers : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    source_.Declare(flags);
    flags.Choice("-g,--group", group_, {"none", "site", "stack", "op", "module", "scope", "role"},
                 "Add buffers up; modules and scopes are trees, and equal layers are one row");
    flags.Choice("-s,--sort", sort_, {"size", "age", "address"},
                 "The order of ungrouped buffers (default size)");
    flags.Text("-f,--filter", "TEXT", filter_,
               "Only those with this text or glob in their label, scope, op, module or stack");
    flags.Text("--min-size", "SIZE", min_size_, "Only those that use at least this on a chip, such as 64M");
    flags.Text("--older-than", "AGE", older_than_, "Only those of at least this age, such as 30s or 2h");
    output_.Declare(flags);
    flags.Examples(
        "ttmem buffers 4242 --group site\n"
        "ttmem buffers train.ttmem --group module\n"
        "ttmem buffers 4242 --kind l1 --sort address\n"
        "ttmem buffers train.ttmem --at peak --min-size 64M");
  }

  int Execute(Host& host) override {
    const BufferQuery query = Query();
    ExplainOptions options = output_.options();
    if (group_ == "stack") options = options.WithStacks();
    const bool grouped = group_ != "none";

    Run run = source_.Load(host);
    if (grouped || query.min_age > 0 || !query.match.empty() || query.order == BufferQuery::Order::kAge)
      std::ranges::for_each(run.jobs, RequireTracker);
    const Moment moment = source_.MomentOf(run);
    const BufferSelection selection = SelectBuffers(moment, query, options.grouping);
    if (const std::optional<GroupKey> key = Key()) {
      const Groups groups = Group(run, selection, *key);
      if (output_.json()) {
        Stream(BuffersJson(selection, options, 0, &groups), Print);
      } else {
        const std::string text = GroupsText(groups, group_, options);
        Print((text.empty() ? source_.NoneText(moment) : text) + CaveatsText(run));
      }
    } else if (output_.json()) {
      Stream(BuffersJson(selection, options, grouped ? 0 : kAllRows), Print, {.indented_levels = 2});
    } else {
      Print(
          (selection.buffers.empty() ? source_.NoneText(moment) : BuffersText(selection, grouped, options)) +
          CaveatsText(run));
    }
    return 0;
  }

 private:
  std::optional<GroupKey> Key() const {
    if (group_ == "module") return GroupKey::kModule;
    if (group_ == "scope") return GroupKey::kScope;
    if (group_ == "op") return GroupKey::kOp;
    return group_ == "role" ? std::optional(GroupKey::kRole) : std::nullopt;
  }

  Groups Group(Run& run, const BufferSelection& selection, GroupKey key) const {
    const ProgressLine progress(run, "finding each group's highest", PassesToGroup(key));
    return GroupBuffers(run, selection, Query(), key);
  }

  BufferQuery Query() const {
    BufferQuery query{.kind = source_.kind(),
                      .min_used_bytes = ParseBytes(min_size_),
                      .min_age = ParseDuration(older_than_),
                      .match = filter_};
    if (sort_ == "age") query.order = BufferQuery::Order::kAge;
    if (sort_ == "address") query.order = BufferQuery::Order::kAddress;
    return query;
  }

  BufferFlags source_;
  OutputFlags output_{30};
  std::string group_ = "none", sort_ = "size", filter_, min_size_ = "0", older_than_ = "0";
};

const Register<Buffers> registered("buffers", "List a job's live buffers and the lines that allocated them");

}  // namespace
}  // namespace ttmem
