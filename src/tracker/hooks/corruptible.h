#pragma once

namespace ttmem::tracker {

// ttnn's Python has a scope and a function by which a job declares buffers corruptible, but unless tt-metal's
// own checker is on, they do nothing that a hook could see. This has the interpreter wrap the two, once, when
// its main thread next runs. It neither takes nor needs the GIL.
[[gnu::cold, gnu::noinline]] void HearOfCorruptibleBuffers() noexcept;

}  // namespace ttmem::tracker
