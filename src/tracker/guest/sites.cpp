#include "tracker/guest/sites.h"

#include <unistd.h>

#include <bit>
#include <climits>

#include "tracker/guest/id_cache.h"
#include "tracker/guest/modules.h"
#include "tracker/guest/native_stack.h"
#include "tracker/guest/ops.h"
#include "tracker/guest/process.h"
#include "tracker/guest/scopes.h"

namespace ttmem::tracker {
namespace {

using ledger::NodeKind;

ledger::StringId WorkingFolder(ledger::Writer& writer) {
  std::vector<char> path(PATH_MAX);
  return getcwd(path.data(), path.size()) != nullptr ? writer.Intern(path.data()) : 0;
}

ledger::FactsId InternStack(ledger::Writer& writer, const NativeStack* native, bool python) {
  std::vector<ledger::Frame> frames;
  for (const uintptr_t address : native ? native->addresses() : std::span<const uintptr_t>()) {
    const NativeFrame frame = Locate(address);
    frames.push_back({ledger::NodeKind::kNative, writer.Intern(frame.module), writer.Intern(frame.build_id),
                      frame.offset});
  }
  if (python) {
    const Nanos now = UnixNow();
    for (PythonFrame& frame : ReadPythonStack()) {
      frame.witness.seen_unix = now;
      if (!frame.file.starts_with('/') && !frame.file.starts_with('<'))
        frame.witness.folder = WorkingFolder(writer);
      frames.push_back({ledger::NodeKind::kPython, writer.Intern(frame.file), writer.Intern(frame.function),
                        frame.line, frame.witness});
    }
  } else if (native) {
    if (const std::string problem = PythonProblem(); !problem.empty())
      Warn(ledger::kMissingPythonSites, problem);
  }
  return writer.InternStack(frames);
}

uint64_t HashOfOrigin(uint64_t stack, const Details& details) {
  return MixHash(MixHash(stack, details.op_mark),
                 static_cast<uint64_t>(details.role) << 8 | uint64_t{details.top_down});
}

uint64_t HashOfAll(uint64_t origin, const Place& place, const TensorFacts* tensor) {
  uint64_t hash = MixHash(origin, uint64_t{place.module} << 32 | place.scope);
  if (tensor == nullptr) return hash;
  hash = MixHash(hash, std::bit_cast<uint64_t>(tensor->traits));
  for (const std::span<const uint32_t> shape : {tensor->shape, tensor->padded_shape}) {
    for (const uint32_t size : shape) hash = MixHash(hash, size);
    hash = MixHash(hash, (static_cast<uint64_t>(tensor->placement) + 1) << 32);
  }
  return hash;
}

std::string ShapeText(std::span<const uint32_t> shape) {
  std::string text;
  for (const uint32_t size : shape) text.append(text.empty() ? "" : ",").append(std::to_string(size));
  return text;
}

// What many buffers share lies lowest in a chain, and is cached by itself: a stack is read once, and its op
// is looked for once.
[[gnu::cold, gnu::noinline]] ledger::FactsId Learn(ledger::Writer& writer, const Place& place,
                                                   const Details& details, const NativeStack* native) {
  ledger::FactsId facts = 0;
  Quietly([&] {
    facts = known_ids.FindOr(HashOfOrigin(place.stack, details), [&] {
      ledger::FactsId origin =
          known_ids.FindOr(place.stack, [&] { return InternStack(writer, native, place.python); });
      if (details.op_mark != 0) origin = writer.WithFact(origin, NodeKind::kOp, writer.Intern(RunningOp()));
      origin = writer.WithFact(origin, NodeKind::kTopDown, 0, details.top_down);
      return writer.WithFact(origin, NodeKind::kRole, 0, static_cast<uint64_t>(details.role));
    });
    if (const TensorFacts* tensor = details.tensor) {
      if (const ledger::StringId text = InternShapes(writer, *tensor))
        facts = writer.WithFact(facts, NodeKind::kTensor, text, std::bit_cast<uint64_t>(tensor->traits));
      facts = writer.WithFact(facts, NodeKind::kPlacement, 0, static_cast<uint64_t>(tensor->placement));
    }
    facts = writer.WithFact(facts, NodeKind::kModule, place.module);
    facts = writer.WithFact(facts, NodeKind::kScope, place.scope);
  });
  return facts;
}

ledger::FactsId FindOrLearn(ledger::Writer& writer, const Place& place, const Details& details,
                            const NativeStack* native) {
  return known_ids.FindOr(HashOfAll(HashOfOrigin(place.stack, details), place, details.tensor),
                          [&] { return Learn(writer, place, details, native); });
}

// Apart, so that a Python stack does not pay for the room that a native one takes.
[[gnu::cold, gnu::noinline]] ledger::FactsId WithNativeStack(ledger::Writer& writer, Place place,
                                                             const Details& details) {
  const NativeStack native;
  place.stack = MixHash(place.stack, native.Hash());
  return FindOrLearn(writer, place, details, &native);
}

}  // namespace

ledger::StringId InternShapes(ledger::Writer& writer, const TensorFacts& tensor) {
  return known_ids.FindOr(HashOfAll(reinterpret_cast<uintptr_t>(&writer), {}, &tensor), [&] {
    return writer.InternFactText(ShapeText(tensor.shape) + '/' + ShapeText(tensor.padded_shape));
  });
}

[[gnu::hot, gnu::noinline, gnu::flatten]] Place FindPlace(ledger::Writer& writer) noexcept {
  const python::Thread thread = python::ThisThread();
  const uint64_t python = GetSettings().sites ? HashPythonStack(thread) : 0;
  const uint64_t stack = MixHash(python, reinterpret_cast<uintptr_t>(&writer));
  return {stack, python != 0 ? ModuleOf(writer, thread, stack) : 0, ScopeOf(writer, thread), python != 0};
}

[[gnu::hot, gnu::noinline, gnu::flatten]] ledger::FactsId CaptureFacts(ledger::Writer& writer,
                                                                       const Place& place,
                                                                       const Details& details) noexcept {
  const Settings& settings = GetSettings();
  if (settings.sites && (!place.python || settings.native)) return WithNativeStack(writer, place, details);
  if (!settings.sites && place.scope == 0 && details == Details()) return 0;
  return FindOrLearn(writer, place, details, nullptr);
}

}  // namespace ttmem::tracker
