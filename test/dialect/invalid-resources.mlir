// RUN: sphere-opt %s --split-input-file --verify-diagnostics

func.func @missing() {
  // expected-error @below {{the dense_resource of this constant has no data}}
  %w = arith.constant dense_resource<w> : tensor<2xf32>
  return
}

// -----
func.func @elided() {
  // expected-error @below {{was elided when the graph was printed}}
  %w = arith.constant dense_resource<__elided__> : tensor<2xf32>
  return
}

// -----
func.func @one_number_is_no_splat() {
  // expected-error @below {{has 4 bytes after the 4 of its alignment, but 'tensor<2xf32>' takes 8}}
  %w = arith.constant dense_resource<w> : tensor<2xf32>
  return
}
{-# dialect_resources: { builtin: { w: "0x040000000000803F" } } #-}

// -----
func.func @too_long() {
  // expected-error @below {{has 8 bytes after the 4 of its alignment, but 'tensor<f32>' takes 4}}
  %w = arith.constant dense_resource<w> : tensor<f32>
  return
}
{-# dialect_resources: { builtin: { w: "0x040000000000803F0000803F" } } #-}

// -----
func.func @integers() {
  // expected-error @below {{must hold f32 or f64, real or complex, or bf16, f16 or i1}}
  %w = arith.constant dense_resource<w> : tensor<1xi32>
  return
}
{-# dialect_resources: { builtin: { w: "0x0400000001000000" } } #-}

// -----
func.func @open_extent() {
  // expected-error @below {{needs a static shape}}
  %w = arith.constant dense_resource<w> : tensor<?xf32>
  return
}
{-# dialect_resources: { builtin: { w: "0x040000000000803F" } } #-}
