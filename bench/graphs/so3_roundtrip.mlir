// The forward and inverse transform of 64 real signals on SO(3), at bandwidth 32.
sphere.mesh @mesh <polar = 1, azimuth = 1>
#signal = #sphere.sharding<@mesh, [{}, {polar}, {azimuth}, {}]>
func.func @so3_roundtrip(
    %x: tensor<64x64x64x64xf32> {sphere.name = "x", sphere.sharding = #signal})
    -> (tensor<64x64x64x64xf32> {sphere.name = "y", sphere.sharding = #signal}) {
  %f = sphere.so3_fft %x real : tensor<64x64x64x64xf32> -> tensor<43680x64x2xf32>
  %y = sphere.so3_ifft %f real : tensor<43680x64x2xf32> -> tensor<64x64x64x64xf32>
  return %y : tensor<64x64x64x64xf32>
}
