// The factors and inverses of a 3 x 3, 64 -> 64 convolution with a padding of 1. The result holds
// both inverses in full, one after the other.
!field = tensor<32x64x56x56xf32>
!padded = tensor<32x64x58x58xf32>
!of_inputs = tensor<1x166176xf32>
!of_errors = tensor<1x2080xf32>

func.func @kfac_conv(%x: !field, %e: !field) -> tensor<335872xf32> {
  %damping = arith.constant dense<0.03> : tensor<1xf32>
  %padded = sphere.pad %x [1, 1, 1, 1] : !field -> !padded
  %a = sphere.kfac_factor %padded kernel [3, 3] : !padded -> !of_inputs
  %g = sphere.kfac_factor %e errors : !field -> !of_errors
  %0 = sphere.kfac_inverse %a, %damping : !of_inputs, tensor<1xf32> -> !of_inputs
  %1 = sphere.kfac_inverse %g, %damping : !of_errors, tensor<1xf32> -> !of_errors
  %2 = sphere.kfac_unpack %0 : !of_inputs -> tensor<1x576x576xf32>
  %3 = sphere.kfac_unpack %1 : !of_errors -> tensor<1x64x64xf32>
  %4 = sphere.reshape %2 : tensor<1x576x576xf32> -> tensor<331776xf32>
  %5 = sphere.reshape %3 : tensor<1x64x64xf32> -> tensor<4096xf32>
  %y = sphere.concat %4, %5 axis 0 : tensor<331776xf32>, tensor<4096xf32> -> tensor<335872xf32>
  return %y : tensor<335872xf32>
}
