#include "tracker/hooks/calls.h"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "ledger/write/guest.h"
#include "tracker/guest/process.h"
#include "tracker/hooks/libraries.h"
#include "tracker/hooks/runtime.h"
#include "tracker/hooks/tensors.h"
#include "tracker/hooks/uses.h"

namespace ttmem::tracker {
namespace {

using ledger::PoolKind;

constinit thread_local Call call;

void* (*save_thread)() = nullptr;
void (*restore_thread)(void*) = nullptr;
int (*ensure_gil)() = nullptr;
void* (*new_object)(void*) = nullptr;
void* (*new_collected_object)(void*, ssize_t) = nullptr;

[[gnu::hot]] void* SaveThread() {
  call.NoteGil(/*released=*/true);
  return save_thread();
}

[[gnu::hot]] void RestoreThread(void* state) {
  call.NoteGil(/*released=*/false);
  restore_thread(state);
}

int EnsureGil() {
  call.NoteCallback();
  return ensure_gil();
}

[[gnu::hot]] void* NewObject(void* type) {
  call.NoteNewObject();
  return new_object(type);
}

[[gnu::hot]] void* NewCollectedObject(void* type, ssize_t items) {
  call.NoteNewObject();
  return new_collected_object(type, items);
}

template <typename Function>
bool Redirect(const char* name, Function*& real, Function* ours) {
  real = reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
  if (real == nullptr) dlerror();
  return real != nullptr && RedirectImport(name, reinterpret_cast<void*>(ours));
}

// Every launch asks whether each of its inputs is allocated.
void NoteIfInput(const void* tensor) noexcept {
  Call& now = call;
  if (!now.IsNewInput(tensor)) return;
  const std::optional<Storage> storage = StorageOf(tensor);
  if (!storage) return;
  now.NoteInput(storage->in_dram, storage->address);
  if (RecordingUses()) NoteOperand(tensor, *storage);
}

// A call often hands back its output under another shape. A view of an older tensor is a use of that.
void NoteIfView(const void* tensor) noexcept {
  Call& now = call;
  if (!now.HasTensors() && !RecordingUses()) return;
  Quietly([&] {
    const std::optional<Storage> storage = IsAllocated(tensor) ? StorageOf(tensor) : std::nullopt;
    if (!storage) return;
    const std::optional<TensorFacts> facts = TensorOf(tensor, storage->buffer);
    if (!(facts && now.NoteView(storage->in_dram, storage->address, *facts)) && RecordingUses())
      NoteUse(ledger::Access::kInput, MeshOf(tensor), storage->address);
  });
}

}  // namespace

Call& Call::OfThisThread() noexcept { return call; }

const Place& Call::PlaceNow(ledger::Writer& writer) noexcept {
  if (placed_ && writer_ == &writer) return place_;
  const Place place = FindPlace(writer);
  if (writer_ != &writer) made_count_ = 0;
  if (writer_ != &writer || place != place_) Finish();
  writer_ = &writer;
  placed_ = sealed_;
  return place_ = place;
}

void Call::NoteTensor(ledger::PoolId pool, PoolKind kind, uint64_t address, uint64_t bytes) noexcept {
  if (!sealed_ && !(place_.python && sees_objects_)) return;  // Nothing tells where this call ends.
  if (made_count_ == kRoom)
    made_count_ = std::shift_left(made_.begin(), made_.end(), kRoom / 2) - made_.begin();
  made_[made_count_++] = {address, bytes, pool, launch_count_, kind, false};
}

bool Call::NoteView(bool in_dram, uint64_t address, const TensorFacts& tensor) {
  if (writer_ != ledger::Writer::Existing() || (!sealed_ && FindPlace(*writer_) != place_)) return false;
  for (const Made& made : std::span(made_.data(), made_count_)) {
    if (made.address != address || (made.kind == PoolKind::kDram) != in_dram) continue;
    if (const ledger::StringId text = InternShapes(*writer_, tensor))
      writer_->Correct(made.pool, address, ledger::NodeKind::kTensor, std::bit_cast<uint64_t>(tensor.traits),
                       text);
    return true;
  }
  return false;
}

void Call::NoteLaunch(ledger::OpId op) noexcept {
  if (made_count_ != 0) launches_[launch_count_++ % kRoom] = {op};
  last_inputs_ = {};                                 // Another tensor may come to lie at the same place.
  if (!sealed_ && made_count_ == 0) ForgetInputs();  // It may have worked in place, and so make no object.
}

void Call::SetRole(Made& made, bool temporary) noexcept {
  const auto role = temporary ? ledger::Role::kTemporary : ledger::Role::kTensor;
  if (std::exchange(made.temporary, temporary) != temporary)
    writer_->Correct(made.pool, made.address, ledger::NodeKind::kRole, static_cast<uint64_t>(role));
}

void Call::Release(ledger::PoolId pool, uint64_t address) noexcept {
  const std::span all(made_.data(), made_count_);
  const auto made = std::ranges::find_if(
      all, [&](const Made& each) { return each.address == address && each.pool == pool; });
  if (made == all.end()) return;
  if (!sealed_ && FindPlace(*writer_) != place_) return Finish();
  SetRole(*made, true);
  const bool counts = made->kind == PoolKind::kDram || made->kind == PoolKind::kL1;
  const uint32_t first = std::max(made->first_launch, launch_count_ - std::min(launch_count_, kRoom));
  for (uint32_t serial = first; counts && serial < launch_count_; ++serial) {
    Launch& launch = launches_[serial % kRoom];
    writer_->NoteTemporary(launch.op, pool, address,
                           launch.temporaries[made->kind == PoolKind::kL1] += made->bytes);
  }
  *made = made_[--made_count_];
}

std::vector<uint64_t> Call::NoteFailure(PoolKind kind) {
  failed_ = true;
  for (Made& made : std::span(made_.data(), made_count_)) SetRole(made, true);
  std::vector<uint64_t> addresses;
  for (const uint64_t input : std::span(inputs_.data(), std::min(input_count_, kRoom))) {
    if ((input % 2 == 1) == (kind == PoolKind::kDram)) addresses.push_back(input / 2);
  }
  if (!sealed_) ForgetInputs();
  return addresses;
}

bool Call::IsNewInput(const void* tensor) noexcept {
  if (tensor == last_inputs_[0] || tensor == last_inputs_[1]) return false;
  last_inputs_ = {tensor, last_inputs_[0]};
  return true;
}

void Call::NoteInput(bool in_dram, uint64_t address) noexcept {
  inputs_[input_count_++ % kRoom] = 2 * address + (in_dram ? 1 : 0);
}

void Call::ForgetInputs() noexcept {
  input_count_ = 0;
  last_inputs_ = {};
}

void Call::Finish() noexcept {
  // An op may catch a failure and go on, and then what it still has is handed back after all.
  if (std::exchange(failed_, false) && writer_ == ledger::Writer::Existing()) [[unlikely]] {
    for (Made& made : std::span(made_.data(), made_count_)) SetRole(made, false);
  }
  made_count_ = launch_count_ = 0;
}

void Call::NoteNewObject() noexcept {
  sees_objects_ = true;
  Finish();
  ForgetInputs();
}

void Call::NoteGil(bool released) noexcept {
  // A call that keeps the GIL and launches nothing has only asked, as is_allocated() does.
  if (RecordingUses()) FinishOperands(/*were_used=*/sealed_);
  Finish();
  ForgetInputs();
  sealed_ = released;
  placed_ = false;
}

// In this order, so that no call is seen to begin unless it will be seen to end.
void HearOfCalls() noexcept {
  static std::atomic<bool> done;
  if (done.exchange(true)) return;
  const ledger::Discreet discreet;
  if (Redirect("PyType_GenericAlloc", new_collected_object, NewCollectedObject))
    Redirect("_PyObject_New", new_object, NewObject);
  if (Redirect("PyEval_RestoreThread", restore_thread, RestoreThread) &&
      Redirect("PyGILState_Ensure", ensure_gil, EnsureGil))
    Redirect("PyEval_SaveThread", save_thread, SaveThread);
}

#define TTMEM_HOOK_TENSORS(is_allocated, construct)            \
  TTMEM_HOT_HOOK(is_allocated, bool, (const void* tensor)) {   \
    const bool allocated = TTMEM_REAL(is_allocated)(tensor);   \
    if (allocated) NoteIfInput(tensor);                        \
    return allocated;                                          \
  }                                                            \
  TTMEM_HOOK(construct, void, (void* tensor, void* storage)) { \
    TTMEM_REAL(construct)(tensor, storage);                    \
    NoteIfView(tensor);                                        \
  }
TTMEM_HOOK_TENSORS(IsAllocated, MakeView)
TTMEM_HOOK_TENSORS(IsAllocated75, MakeView75)

}  // namespace ttmem::tracker
