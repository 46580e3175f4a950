#include "analysis/holders.h"

#include <algorithm>

#include "base/text.h"

namespace ttmem {
namespace {

constexpr size_t kMostCallers = 4;
constexpr int kMostHelpers = 8;
// Stacks that part further out than this are one line's, reached in several phases of the job.
constexpr size_t kMostWrappers = 3;

auto Place(const Frame& frame) {
  return std::tuple<std::string_view, uint32_t, std::string_view>(frame.file, frame.line, frame.function);
}

// Takes frames off a stack up to the next that a site could be shown by. Null if none of the user's is left.
const Frame* TakeUserFrame(Stack& stack, const Grouping& grouping) {
  const Frame* frame = UserFrame({stack}, grouping.skip_frames);
  if (frame == nullptr || frame->runtime) return nullptr;
  for (bool taken = false; !taken; stack = Stack(stack.callers())) taken = &stack.front() == frame;
  return frame;
}

struct Member : Tally::Entry {
  const Site& site() const { return past ? *past : facts->site; }

  std::shared_ptr<const Site> past;
};

struct Row {
  std::vector<Member*> members;
  Bytes used_bytes = 0;
};

// Largest first.
std::vector<Row> Arrange(std::vector<Member>& members, const Grouping& grouping) {
  SiteGroups groups(grouping);
  std::vector<Row> rows;
  for (Member& member : members) {
    const size_t group = groups.Of(member.site());
    if (group == rows.size()) rows.emplace_back();
    rows[group].members.push_back(&member);
    rows[group].used_bytes += member.used_bytes;
  }
  std::ranges::stable_sort(rows, std::greater(), &Row::used_bytes);
  return rows;
}

struct Parting {
  std::vector<Caller> callers;  // Largest first; empty if the stacks never part.
  size_t common_frames = 0;
};

// Goes outwards along all the stacks together, until they part.
Parting FindParting(const Row& row, const Grouping& grouping) {
  if (row.members.size() == 1) return {};
  std::vector<std::pair<Stack, Caller>> branches;
  std::unordered_map<const void*, size_t> places;
  for (const Member* member : row.members) {
    const auto [place, is_new] = places.try_emplace(member->site().frames.identity(), branches.size());
    if (is_new) branches.emplace_back(member->site().frames, Caller());
    Caller& share = branches[place->second].second;
    share = {nullptr, share.count + member->count, share.used_bytes + member->used_bytes};
  }
  for (Parting parting;; ++parting.common_frames) {
    std::map<decltype(Place({})), Caller> by_place;
    size_t ended = 0;
    for (auto& [stack, share] : branches) {
      const Frame* frame = TakeUserFrame(stack, grouping);
      if (frame == nullptr) {
        ++ended;
        continue;
      }
      Caller& caller = by_place[Place(*frame)];
      caller = {frame, caller.count + share.count, caller.used_bytes + share.used_bytes};
    }
    if (by_place.size() == 1 && ended == 0) continue;
    for (const auto& [place, caller] : by_place) parting.callers.push_back(caller);
    std::ranges::stable_sort(parting.callers, std::greater(), &Caller::used_bytes);
    return parting;
  }
}

bool KeepsInAttribute(const Frame& frame) {
  const std::string_view source = Trim(frame.source);
  return source.starts_with("self.") && source.find(" = ") < source.find('(');
}

// A line that names an attribute gives way only to others that do: `self.weight = ...` to `self.query =
// Linear()`, but `self.cache = ...` not to `draft = Model()`.
size_t FramesToPass(Stack stack, const Parting& parting, const Grouping& grouping) {
  if (KeepsInAttribute(*parting.callers.front().frame)) return parting.common_frames;
  size_t passed = 0;
  while (passed < parting.common_frames && !KeepsInAttribute(*TakeUserFrame(stack, grouping))) ++passed;
  return passed;
}

// Gives the members of the largest row their callers' sites, if it is a helper that holds most of the memory.
bool LookPastLargest(const std::vector<Row>& rows, const Grouping& grouping) {
  Bytes total = 0;
  for (const Row& row : rows) total += row.used_bytes;
  if (rows.empty() || rows.front().used_bytes <= total / 2) return false;
  const Parting parting = FindParting(rows.front(), grouping);
  if (parting.callers.size() < 2 || parting.common_frames > kMostWrappers) return false;
  const size_t passed = FramesToPass(rows.front().members.front()->site().frames, parting, grouping);
  if (passed == 0) return false;
  for (Member* member : rows.front().members) {
    Site site = member->site();
    for (size_t taken = 0; taken < passed; ++taken) TakeUserFrame(site.frames, grouping);
    if (Stack rest = site.frames; TakeUserFrame(rest, grouping) == nullptr) continue;
    member->past = std::make_shared<const Site>(std::move(site));
  }
  return true;
}

Holder HolderOf(const Row& row, const Grouping& grouping) {
  const Member& first = *row.members.front();
  Holder holder{.site = &first.site(), .used_bytes = row.used_bytes, .past = first.past};
  for (Stack rest = first.facts->site.frames; rest.size() > first.site().frames.size();)
    holder.passed.push_back(TakeUserFrame(rest, grouping));
  const auto by_value = [](const Tensor* a, const Tensor* b) { return *a < *b; };
  std::map<const Tensor*, TensorShare, decltype(by_value)> tensors;
  for (const Member* member : row.members) {
    holder.count += member->count;
    holder.members.push_back(member->facts);
    if (const Tensor* const tensor = member->facts->tensor.get()) {
      TensorShare& share = tensors[tensor];
      share = {tensor, share.count + member->count, share.used_bytes + member->used_bytes};
    }
  }
  for (const auto& [tensor, share] : tensors) holder.tensors.push_back(share);
  std::ranges::stable_sort(holder.tensors, std::greater(), &TensorShare::used_bytes);
  if (!grouping.by_stack) holder.callers = FindParting(row, grouping).callers;
  holder.callers.resize(std::min(holder.callers.size(), kMostCallers));
  return holder;
}

template <typename Item>
std::vector<Holder> Group(const Job& job, std::span<const Item> items, const Grouping& grouping) {
  Tally tally(grouping);
  for (const Item& item : items) tally.Add(job, item);
  return tally.LargestFirst();
}

}  // namespace

const Frame& ShownFrame(const Site& site, const Grouping& grouping) {
  static const Frame unknown;
  const Frame* frame = UserFrame(site, grouping.skip_frames);
  return frame != nullptr ? *frame : unknown;
}

bool Returns(const Frame& frame) {
  const std::string_view source = Trim(frame.source);
  const bool is_expression = frame.function.starts_with('<') && frame.function != "<module>";
  return is_expression || source.starts_with("return ") || source.starts_with("return(");
}

const Frame* Receiver(const Site& site, const Grouping& grouping) {
  Stack rest = site.frames;
  const Frame *const shown = TakeUserFrame(rest, grouping), *frame = shown;
  while (frame != nullptr && Returns(*frame)) frame = TakeUserFrame(rest, grouping);
  return frame != shown ? frame : nullptr;
}

std::string HelperKey(const Frame& frame, Role role) {
  return std::string(Qualifier(role)) + '\0' + frame.file.substr(frame.file.rfind('/') + 1) + '\0' +
         frame.function + '\0' +
         (frame.source.empty() ? std::to_string(frame.line) : frame.source.substr(0, frame.source.find('(')));
}

std::optional<Site> PastHelpers(const Site& site, const Grouping& grouping) {
  std::optional<Site> past;
  for (Stack rest = site.frames; !grouping.helpers.empty();) {
    const Frame* const frame = TakeUserFrame(rest, grouping);
    if (frame == nullptr || !grouping.helpers.contains(HelperKey(*frame, site.role))) break;
    if (Stack further = rest; TakeUserFrame(further, grouping) == nullptr) break;
    past = {rest, site.scope, site.role};
  }
  return past;
}

// FNV-1a, since std::hash may change with the compiler.
uint64_t SiteKey(const Frame& frame, std::string_view scope, Role role) {
  uint64_t key = 0xcbf29ce484222325;
  const auto mix = [&](uint64_t value) { key = (key ^ value) * 0x100000001b3; };
  for (const std::string_view text :
       {std::string_view(frame.file), std::string_view(frame.function), scope}) {
    for (const unsigned char byte : text) mix(byte);
    mix(0);
  }
  mix(frame.line);
  if (!Qualifier(role).empty()) mix(static_cast<uint64_t>(role));
  return key;
}

size_t SiteGroups::PathOf(const Stack& stack) {
  if (stack.empty()) return 0;
  if (const auto known = by_stack_.find(stack.identity()); known != by_stack_.end()) return known->second;
  const Frame& frame = grouping_.by_stack ? stack.front() : ShownFrame({stack}, grouping_);
  const size_t callers = grouping_.by_stack ? PathOf(stack.callers()) : 0;
  const size_t path =
      paths_.try_emplace({callers, frame.line, frame.function, frame.file}, paths_.size() + 1).first->second;
  return by_stack_[stack.identity()] = path;
}

size_t SiteGroups::Of(const Site& site) {
  const std::optional<Site> past = PastHelpers(site, grouping_);
  return groups_
      .try_emplace({PathOf(past ? past->frames : site.frames),
                    site.scope.empty() ? std::string_view() : site.scope, Qualifier(site.role)},
                   groups_.size())
      .first->second;
}

std::string_view Common(const Holder& holder, SharedText Facts::* fact) {
  if (holder.members.empty()) return {};
  const std::string& first = *(holder.members.front()->*fact);
  const auto is_same = [&](const Facts* facts) { return *(facts->*fact) == first; };
  return std::ranges::all_of(holder.members, is_same) ? std::string_view(first) : "";
}

void Tally::Add(const Job& job, const Buffer& buffer) {
  Add(job, Share{buffer.facts, 1, job.UsedBytes(buffer)});
}

void Tally::Add(const Job& job, const Share& share) {
  if (share.count == 0 && share.used_bytes == 0) return;
  const auto [place, fresh] = places_.try_emplace(&job.facts[share.facts], entries_.size());
  if (fresh) entries_.push_back({place->first});
  entries_[place->second].count += share.count;
  entries_[place->second].used_bytes += share.used_bytes;
}

std::vector<Holder> Tally::LargestFirst() const {
  std::vector<Member> members;
  members.reserve(entries_.size());
  for (const Entry& entry : entries_) {
    Member& member = members.emplace_back(Member{entry});
    if (std::optional<Site> past = PastHelpers(entry.facts->site, grouping_))
      member.past = std::make_shared<const Site>(std::move(*past));
  }
  std::vector<Row> rows = Arrange(members, grouping_);
  for (int round = 0; grouping_.look_past && !grouping_.by_stack && round < kMostHelpers; ++round) {
    if (!LookPastLargest(rows, grouping_)) break;
    rows = Arrange(members, grouping_);
  }
  std::vector<Holder> holders;
  holders.reserve(rows.size());
  for (const Row& row : rows) holders.push_back(HolderOf(row, grouping_));
  return holders;
}

std::vector<Holder> GroupBySite(const Job& job, std::span<const Buffer> buffers, const Grouping& grouping) {
  return Group(job, buffers, grouping);
}

std::vector<Holder> GroupBySite(const Job& job, std::span<const Share> shares, const Grouping& grouping) {
  return Group(job, shares, grouping);
}

Holder Total(std::span<const Holder> holders) {
  Holder total;
  for (const Holder& holder : holders) {
    total.count += holder.count;
    total.used_bytes += holder.used_bytes;
  }
  return total;
}

}  // namespace ttmem
