#pragma once

#include "runtime/tables/DiscoGeometry.h"

namespace sphere::tables {

/// The normalised filter values, as [point][function], with points in the order of the runs.
std::vector<double> computeDiscoValues(const DiscoGeometry &geometry);

} // namespace sphere::tables
