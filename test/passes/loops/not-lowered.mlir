// RUN: sphere-opt %s --sphere-decompose --verify-diagnostics

func.func private @nothing() {
  return
}
func.func @calls() {
  // expected-error @below {{is not yet lowered; run --sphere-lower-control-flow first}}
  call @nothing() : () -> ()
  return
}
