#include "tracker/guest/python_script.h"

#include <dlfcn.h>

#include "ledger/write/guest.h"

namespace ttmem::tracker {
namespace {

// Each of these is in CPython's stable interface, or has not changed since 3.10.
template <typename Function>
Function* Python(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

// `self` is the script's address, as an int.
void* Note(void* self, void* arguments) {
  static auto* const parse = Python<int(void*, const char*, ...)>("PyArg_ParseTuple");
  static auto* const script_of = Python<const PythonScript*(void*)>("PyLong_AsVoidPtr");
  static auto* const build = Python<void*(const char*, ...)>("Py_BuildValue");
  const char* word = nullptr;
  unsigned long long number = 0;
  if (parse(arguments, "s|K", &word, &number) == 0) return nullptr;
  script_of(self)->note(word, number);
  return build("");
}

int Run(const PythonScript* script) {
  constexpr int kTakesTuple = 1, kModule = 257;
  static constexpr struct {
    const char* name;
    void* (*function)(void*, void*);
    int flags;
    const char* help;
  } kNote = {"note", Note, kTakesTuple, nullptr};
  auto* const release = Python<void(void*)>("Py_DecRef");
  void* const self = Python<void*(const void*)>("PyLong_FromVoidPtr")(script);
  void* const note =
      self != nullptr ? Python<void*(const void*, void*, void*)>("PyCFunction_NewEx")(&kNote, self, nullptr)
                      : nullptr;
  void* const names = Python<void*(const char*, ...)>("Py_BuildValue")("{sN}", "note", note);
  auto* const run = Python<void*(const char*, int, void*, void*, void*)>("PyRun_StringFlags");
  release(names != nullptr ? run(script->source, kModule, names, names, nullptr) : nullptr);
  release(names);
  release(self);
  Python<void()>("PyErr_Clear")();
  return 0;
}

}  // namespace

void RunSoon(const PythonScript& script) noexcept {
  const ledger::Discreet discreet;
  auto* const is_running = Python<int()>("Py_IsInitialized");
  if (is_running != nullptr && is_running() != 0)
    Python<int(decltype(&Run), const PythonScript*)>("Py_AddPendingCall")(Run, &script);
  dlerror();
}

}  // namespace ttmem::tracker
