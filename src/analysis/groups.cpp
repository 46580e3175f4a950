#include "analysis/groups.h"

#include <algorithm>
#include <deque>

#include "analysis/numbered.h"
#include "analysis/replay.h"
#include "base/text.h"

namespace ttmem {
namespace {

constexpr size_t kMostDepth = 32;

struct Node {
  void Add(Bytes bytes) {
    for (Node* node = this; node != nullptr; node = node->parent)
      node->highest = std::max(node->highest, node->now += bytes);
  }
  void Remove(Bytes bytes) {
    for (Node* node = this; node != nullptr; node = node->parent) node->now -= bytes;
  }

  Node* parent = nullptr;
  std::map<std::string_view, Node*> children;
  uint64_t count = 0;
  Bytes used = 0, now = 0, highest = 0;
};

std::vector<std::string_view> PathOf(const Facts& facts, GroupKey key) {
  if (key == GroupKey::kOp) return {*facts.op};
  if (key == GroupKey::kRole) return {Name(facts.site.role)};
  const std::string& text = key == GroupKey::kModule ? *facts.module : facts.site.scope;
  std::vector<std::string_view> path = Split(text, '/');
  path.resize(std::clamp<size_t>(path.size(), 1, kMostDepth));
  return path;
}

class Tree {
 public:
  explicit Tree(GroupKey key) : key_(key) {}

  const Node& root(Kind kind) const { return roots_[kind]; }

  Node& Of(const Job& job, Kind kind, FactsId facts) {
    std::vector<Node*>& known = leaves_[&job][kind];
    known.resize(job.facts.size());
    if (known[facts] != nullptr) return *known[facts];
    Node* node = &roots_[kind];
    for (const std::string_view name : PathOf(job.facts[facts], key_)) {
      Node*& child = node->children[name];
      if (child == nullptr) child = &nodes_.emplace_back(Node{node});
      node = child;
    }
    return *(known[facts] = node);
  }

 private:
  GroupKey key_;
  PerKind<Node> roots_;
  std::deque<Node> nodes_;
  std::map<const Job*, PerKind<std::vector<Node*>>> leaves_;
};

// Leaves every node's `now` at 0.
class Follower final : public ReplayListener {
 public:
  Follower(const Job& job, const BufferQuery& query, Tree& tree)
      : corrections(job), job_(job), query_(query), tree_(tree), matching_(MatchingFacts(job, query.match)) {}

  void Allocated(const Buffer& buffer, Bytes /*pool_bytes*/) override {
    const FactsId facts = corrections.FinalFacts(buffer);
    if (!matching_[facts] || job_.UsedBytes(buffer) < query_.min_used_bytes) return;
    Node& node = tree_.Of(job_, job_.pools[buffer.pool].kind, facts);
    node.Add(job_.UsedBytes(buffer));
    counted_[buffer.pool][buffer.address] = &node;
  }
  void Freed(const Buffer& buffer, const Event& /*cause*/, Bytes /*pool_bytes*/) override { Kept(buffer); }
  void Kept(const Buffer& buffer) override {
    if (const auto entry = counted_[buffer.pool].extract(buffer.address))
      entry.mapped()->Remove(job_.UsedBytes(buffer));
  }

  void Peak(const Pool& pool) {
    for (const auto change : {&Node::Add, &Node::Remove}) {
      for (const Share& share : pool.at_peak) {
        if (matching_[share.facts] && share.used_bytes >= query_.min_used_bytes * share.count)
          (tree_.Of(job_, pool.kind, share.facts).*change)(share.used_bytes);
      }
    }
  }

  Corrections corrections;

 private:
  const Job& job_;
  const BufferQuery& query_;
  Tree& tree_;
  const std::vector<bool> matching_;
  std::map<PoolId, std::unordered_map<Bytes, Node*>> counted_;
};

std::vector<Group> Fold(const Node& parent) {
  std::vector<Group> groups;
  std::vector<NumberedName> names;
  std::map<std::tuple<std::vector<std::string_view>, uint64_t, Bytes, Bytes>, size_t> alike;
  for (const auto& [name, node] : parent.children) {
    Group group{std::string(name), 1, node->count, node->used, std::max(node->highest, node->used),
                Fold(*node)};
    NumberedName numbered(name);
    const auto [place, fresh] = alike.try_emplace(
        {numbered.texts, group.count, group.used_bytes, group.highest_bytes}, groups.size());
    if (!fresh && groups[place->second].parts == group.parts) {
      ++groups[place->second].instances;
      names[place->second].Include(numbered);
    } else {
      place->second = groups.size();
      groups.push_back(std::move(group));
      names.push_back(std::move(numbered));
    }
  }
  for (size_t i = 0; i < groups.size(); ++i) {
    if (groups[i].instances > 1) groups[i].name = names[i].Text();
  }
  std::ranges::stable_sort(groups, std::greater(), [](const Group& group) {
    return std::pair(group.used_bytes * group.instances, group.highest_bytes * group.instances);
  });
  return groups;
}

}  // namespace

Groups GroupBuffers(const Run& run, const BufferSelection& selection, const BufferQuery& query,
                    GroupKey key) {
  Tree tree(key);
  for (const LiveBuffer& live : selection.buffers) {
    for (Node* node = &tree.Of(*live.job, live.pool().kind, live.buffer->facts); node; node = node->parent) {
      ++node->count;
      node->used += live.used_bytes();
    }
  }
  Groups groups{.knows_highest = run.read_events && run.unseen.empty()};
  for (size_t index = 0; index < run.jobs.size(); ++index) {
    const Job& job = run.jobs[index];
    if (job.losses.missed_events != 0 || job.quality != Quality::kExact) groups.knows_highest = false;
    Follower follower(job, query, tree);
    for (const Pool& pool : job.pools) {
      if (query.kind.value_or(pool.kind) == pool.kind) follower.Peak(pool);
    }
    if (!run.read_events) continue;
    if (PassesToGroup(key) == 2) Replay(run, index, follower.corrections, query.kind);
    Replay(run, index, follower, query.kind);
  }
  for (const Kind kind : kKinds) groups.of_kind[kind] = Fold(tree.root(kind));
  return groups;
}

}  // namespace ttmem
