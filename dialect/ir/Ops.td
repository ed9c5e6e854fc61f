// This file gathers all ops of the dialect. The C++ classes, the methods of the hosts and the op
// reference are all generated from it.

include "dialect/model/ModelOps.td"
include "dialect/model/ArithmeticOps.td"
include "dialect/model/AttentionOps.td"
include "dialect/model/KfacOps.td"
include "dialect/primitives/PrimitiveOps.td"
include "dialect/sharding/CollectiveOps.td"
include "dialect/model/HarmonicOps.td"
include "dialect/model/SpectralOps.td"
include "dialect/model/GradientOps.td"
include "dialect/loops/LoopOp.td"
