include "dialect/ModelOps.td"
include "dialect/PrimitiveOps.td"
include "dialect/sharding/CollectiveOps.td"
include "dialect/HarmonicOps.td"
