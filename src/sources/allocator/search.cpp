#include "sources/allocator/search.h"

#include <algorithm>

namespace ttmem::allocator {
namespace {

// The variable leads to the context, that to its device manager, and that holds the vector.
constexpr std::array<size_t, 2> kRouteWindows = {512, 256};
constexpr size_t kMostDevices = 256, kMostRoutes = 128, kMostLinks = 1 << 18;
constexpr size_t kNearWindow = 384, kNearDepth = 5;
constexpr size_t kScanStep = 256 << 10, kScanReach = 64 << 20;

struct Link {
  Address slot = 0, target = 0;
};

void AddLinks(const View& view, Address begin, std::span<const Word> words, std::vector<Link>& links) {
  for (size_t i = 0; i < words.size() && links.size() < kMostLinks; ++i) {
    if (view.IsHeap(words[i])) links.push_back({begin + i * kWord, words[i]});
  }
}

// It sorts the links by them.
std::vector<Address> TargetsOf(std::vector<Link>& links) {
  std::ranges::sort(links, {}, &Link::target);
  std::vector<Address> targets;
  for (const Link& link : links) {
    if (targets.empty() || targets.back() != link.target) targets.push_back(link.target);
  }
  return targets;
}

// What may be a short vector of pointers gives a link from itself to its first item.
void AddVectors(const View& view, Address begin, std::span<const Word> words, std::vector<Link>& links) {
  for (size_t i = 0; i + 2 < words.size() && links.size() < kMostLinks; ++i) {
    const Word first = words[i], end = words[i + 1], room = words[i + 2];
    if (first < end && end <= room && room - first <= 2 * kMostDevices * kWord && (end | room) % kWord == 0 &&
        view.IsHeap(first))
      links.push_back({begin + i * kWord, first});
  }
}

// Replaces the target of each link with the word that lies there, and keeps those that `wanted` takes.
void Dereference(View& view, std::vector<Link>& links, const std::function<bool(Word)>& wanted) {
  const std::vector<Address> targets = TargetsOf(links);
  std::vector<Link> kept;
  view.Sweep(targets, kWord, [&](Address begin, std::span<const Word> words) {
    for (auto link = std::ranges::lower_bound(links, begin, {}, &Link::target);
         link != links.end() && link->target < begin + words.size_bytes(); ++link) {
      const Word word = words[(link->target - begin) / kWord];
      if (wanted(word)) kept.push_back({link->slot, word});
    }
  });
  links = std::move(kept);
}

// Every way back from a slot at this depth is kept, since the one through a neighbour looks like the true
// one.
void TraceBack(std::span<const std::vector<Link>> levels, Route route, std::vector<Route>& routes) {
  if (levels.empty()) return routes.push_back(std::move(route));
  const std::vector<Link>& links = levels.back();
  const size_t window = kRouteWindows[levels.size() - 1];
  for (auto link = std::ranges::upper_bound(links, route.variable, {}, &Link::target);
       link != links.begin() && routes.size() < kMostRoutes;) {
    --link;
    if (route.variable - link->target >= window) break;
    Route longer{link->slot, route.offsets};
    longer.offsets.insert(longer.offsets.begin(), route.variable - link->target);
    TraceBack(levels.first(levels.size() - 1), std::move(longer), routes);
  }
}

}  // namespace

std::vector<Route> FindRoutes(View& view, Module& module) {
  std::vector<Route> routes;
  std::vector<std::vector<Link>> levels;
  std::vector<Address> objects{module.variables().begin};
  for (size_t depth = 0; depth <= kRouteWindows.size(); ++depth) {
    const bool last = depth == kRouteWindows.size();
    std::vector<Link> links, vectors;
    view.Sweep(objects, depth == 0 ? module.variables().size : kRouteWindows[depth - 1],
               [&](Address begin, std::span<const Word> words) {
                 if (!last) AddLinks(view, begin, words, links);
                 AddVectors(view, begin, words, vectors);
               });
    Dereference(view, vectors, [&](Word first) { return view.IsHeap(first); });
    Dereference(view, vectors, [&](Word vtable) { return module.ClassOf(view, vtable) == Class::kDevice; });
    for (const Link& vector : vectors) {
      if (routes.size() < kMostRoutes) TraceBack(levels, {vector.slot}, routes);
    }
    objects = TargetsOf(links);
    levels.push_back(std::move(links));
  }
  return routes;
}

std::vector<Address> DevicesAlong(const Route& route, View& view, Module& module, Witnesses& witnesses) {
  Address slot = route.variable;
  for (const size_t offset : route.offsets) {
    witnesses.Add(view, slot);
    const Address object = view.Follow(slot);
    if (object == 0) return {};
    slot = object + offset;
  }
  witnesses.Add(view, slot, 2);
  std::vector<Address> devices;
  const Extent items = view.VectorAt(slot, kWord, kMostDevices).value_or(Extent());
  for (Address item = items.begin; item < items.end(); item += kWord) {
    if (const Address device = view.Follow(item); module.Is(view, device, Class::kDevice))
      devices.push_back(device);
  }
  if (!devices.empty()) witnesses.Add(view, items.begin, items.size / kWord);
  return devices;
}

std::vector<Address> FindNearest(View& view, const Extent& roots,
                                 const std::function<bool(std::span<const Word>)>& is_likely,
                                 const std::function<bool(Address)>& is_it) {
  std::vector<Link> links;
  view.Sweep({&roots.begin, 1}, roots.size,
             [&](Address begin, std::span<const Word> words) { AddLinks(view, begin, words, links); });
  std::vector<Address> seen, found;
  for (size_t depth = 1; depth <= kNearDepth && found.empty(); ++depth) {
    std::vector<Address> objects, likely;
    std::ranges::set_difference(TargetsOf(links), seen, std::back_inserter(objects));
    links.clear();
    view.Sweep(objects, kNearWindow, [&](Address begin, std::span<const Word> words) {
      if (depth < kNearDepth) AddLinks(view, begin, words, links);
      for (auto object = std::ranges::lower_bound(objects, begin);
           object != objects.end() && *object < begin + words.size_bytes(); ++object) {
        if (is_likely(words.subspan((*object - begin) / kWord))) likely.push_back(*object);
      }
    });
    std::ranges::copy_if(likely, std::back_inserter(found), is_it);
    const auto added = seen.insert(seen.end(), objects.begin(), objects.end());
    std::inplace_merge(seen.begin(), added, seen.end());
  }
  return found;
}

std::vector<Address> ScanAround(View& view, Module& module, Address centre, Class wanted) {
  std::vector<Address> steps, found;
  const Address from = centre - std::min(centre, kScanReach), to = centre + kScanReach;
  for (const Mapping& mapping : view.mappings()) {
    for (Address at = std::max(mapping.extent.begin, from);
         mapping.path.empty() && at < std::min(mapping.extent.end(), to); at += kScanStep)
      steps.push_back(at);
  }
  view.Sweep(steps, kScanStep, [&](Address begin, std::span<const Word> words) {
    for (size_t i = 0; i < words.size() && found.size() < kMostLinks; ++i) {
      if (module.ClassOf(view, words[i]) == wanted) found.push_back(begin + i * kWord);
    }
  });
  return found;
}

}  // namespace ttmem::allocator
