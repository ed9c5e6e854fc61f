// With one field, ranks share out the orders. Order m has 2048 - m degrees, so a quarter of the
// work ends at 2048 (1 - sqrt(3/4)), half at 2048 (1 - sqrt(1/2)), and three quarters at 1024.
// RUN: sphere-opt %S/../../../bench/graphs/sht_large.mlir --mesh polar=4 --sphere-shard \
// RUN:   | FileCheck %s --implicit-check-not=all_gather
// CHECK: sphere.fft %arg0
// CHECK: sphere.collective {{.*}} <all_to_all
// CHECK: sphere.wigner recurs {{.*}} {polar at [0, 274, 600, 1024, 2048]}]
// CHECK: sphere.wigner adjoint recurs {{.*}} {polar at [0, 274, 600, 1024, 2048]}]
// CHECK: sphere.collective {{.*}} <all_to_all
// CHECK: sphere.fft adjoint

// With many, they share out the fields, and no transpose lies between the stages.
// RUN: sphere-opt %S/../../../bench/graphs/sht_roundtrip.mlir --mesh polar=2,azimuth=2 --sphere-shard \
// RUN:   | FileCheck %s --check-prefix=FIELDS --implicit-check-not=all_to_all
// FIELDS: sphere.collective %arg0 <all_to_all
// FIELDS: sphere.fft
// FIELDS: sphere.fft adjoint
// FIELDS: sphere.collective {{.*}} <all_to_all
