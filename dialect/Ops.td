include "dialect/ModelOps.td"
include "dialect/PrimitiveOps.td"
