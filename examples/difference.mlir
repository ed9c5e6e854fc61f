// Finds the largest absolute difference between two results of geoid.mlir.
!field = tensor<3x360x720xf32>

func.func @compare(%a: !field, %b: !field) -> tensor<f32> {
  %difference = arith.subf %a, %b : !field
  %distance = math.absf %difference : !field
  %largest_difference = sphere.reduce max %distance axes [0, 1, 2] : !field -> tensor<f32>
  return %largest_difference : tensor<f32>
}
