// The Legendre transform of a few fields. Each value of a function is used so seldom that it never
// leaves the registers, and one step of the recurrence serves two degrees (see WignerTable.h).

#pragma once

#include "codegen/cpu/transforms/WignerSides.h"

namespace sphere::cpu {

bool suitsPairedRecurrence(const Builder &b, WignerOp op);

/// Turns the table of such an op into the one that this kernel reads.
void pairDegrees(tables::WignerTable &table);

void emitPairedRecurrence(WignerSides &sides, const WignerSides::Strip &strip);

/// How many of the kernel's vectors fit the registers, if their lanes are f64.
int64_t countRegistersOfDoubles(const Builder &b);

} // namespace sphere::cpu
