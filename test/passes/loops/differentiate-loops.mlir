// RUN: sphere-opt %s --sphere-decompose --sphere-differentiate --sphere-simplify \
// RUN:   | FileCheck %s --check-prefix=ALL
// RUN: sphere-opt %s --sphere-decompose --sphere-differentiate=checkpoint-levels=2 --sphere-simplify \
// RUN:   | FileCheck %s --check-prefix=SOME

// A short loop stacks all its states.
// ALL: %[[FORWARD:.+]]:2 = sphere.loop 13 checkpointed {{.+}} -> (tensor<3xf32>, tensor<13x3xf32>)
// ALL: sphere.loop 13 reversed checkpointed carries({{.+}}) scans(%[[FORWARD]]#1)

// With two levels, 13 trips are 4 times 3, and one more.
// SOME: %[[OUTER:.+]]:2 = sphere.loop 4 checkpointed {{.+}} -> (tensor<3xf32>, tensor<4x3xf32>)
// SOME: sphere.loop 3 checkpointed {{.+}} -> tensor<3xf32> {
// SOME: sphere.loop 1 checkpointed
// SOME: sphere.loop 1 reversed
// SOME: sphere.loop 4 reversed checkpointed carries({{.+}}) scans(%[[OUTER]]#1)
// SOME: %[[AGAIN:.+]]:2 = sphere.loop 3 checkpointed {{.+}} -> (tensor<3xf32>, tensor<3x3xf32>)
// SOME: sphere.loop 3 reversed checkpointed carries({{.+}}) scans(%[[AGAIN]]#1)
!x = tensor<3xf32>
func.func @main(%x: !x, %seed: !x) -> (!x, !x) {
  %y = sphere.loop 13 carries(%x) scans() shares() : (!x) -> !x {
    func.func @body(%s: !x) -> !x {
      %next = math.sin %s : !x
      return %next : !x
    }
  }
  %g = sphere.gradient %y by %x seed %seed : !x, !x, !x -> !x
  return %y, %g : !x, !x
}
