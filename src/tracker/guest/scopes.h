// The names that a job gives to what it is doing.
#pragma once

#include "ledger/writer.h"
#include "tracker/guest/python_objects.h"

namespace ttmem::tracker {

// A scope of C belongs to its thread. Returns the former name.
ledger::StringId EnterScope(const ledger::Writer& writer, ledger::StringId name) noexcept;
// Does nothing for a scope that was entered before a fork: its names are in the parent's ledger.
void LeaveScope(const ledger::Writer& writer, ledger::StringId former) noexcept;

// Python's scopes are the value of a ContextVar, so that each task has its own: a tuple of (bytes, frame),
// outermost first. One whose frame is not None holds only while that frame runs. Call it once the variable
// has been set in this thread. False if its value cannot be found.
bool FollowScopeVariable(const void* variable) noexcept;

// The innermost scope of C, or else the path of Python's; 0 if there is none.
ledger::StringId ScopeOf(ledger::Writer& writer, const python::Thread& thread) noexcept;

}  // namespace ttmem::tracker
