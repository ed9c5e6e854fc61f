// The IR prints and parses between any two passes, and what comes out still runs.
// RUN: sphere-opt %S/../../bench/graphs/decoder.mlir --sphere-pipeline -o %t.whole
// RUN: sphere-opt %S/../../bench/graphs/decoder.mlir --sphere-set-target --sphere-choose-algorithms \
// RUN:   | sphere-opt --sphere-decompose | sphere-opt --sphere-simplify \
// RUN:   | sphere-opt --sphere-assign-layouts | sphere-opt --sphere-simplify \
// RUN:   | sphere-opt --sphere-fuse | sphere-opt --sphere-schedule \
// RUN:   | sphere-opt --sphere-plan-buffers -o %t.stepwise
// RUN: diff %t.whole %t.stepwise
// RUN: sphere-run %t.stepwise --explain | FileCheck %s

// CHECK: input x: f32[2, 45, 360, 720]
// CHECK: step 0, kernel 0: {{.*}}fft 720, {{.*}} Fourier stencil, inverse fft 1440
// CHECK-NOT: step 1
