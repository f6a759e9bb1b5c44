#pragma once

namespace rea {

// Buffers that are made and freed again and again should not go back to the kernel each time. Not for
// the server, which must be small when idle.
void keep_freed_memory();

// For a new thread that is about to fill megabytes: one fault on a huge page costs a fifth of the 512 that it
// replaces. It is only advice, and relies on keep_freed_memory() to have given the thread's heap room.
void prefer_huge_pages();

}  // namespace rea
