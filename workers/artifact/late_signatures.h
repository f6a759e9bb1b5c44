#pragma once

// Electron does not check the hashes of an ASAR's unpacked files, and apps are signed after they are packed.

#include "workers/artifact/budget.h"
#include "workers/artifact/formats.h"

namespace rea::artifact {

// Gives the attribute `signed_after_packing` to each contradicting file that has its declared hash again once
// its code signature is taken off.
void note_late_signatures(Scan& scan, const Root& root, const ScanOptions& options, Activity& activity);

}  // namespace rea::artifact
