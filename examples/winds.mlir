// Computes the vorticity and the divergence, in 1/s, of the January and July winds at 300 hPa in
// NCAR's file uv300.nc. Run it with:
//   sphere-run examples/winds.mlir --input east=uv300.nc:U --input north=uv300.nc:V --plot map.png
#gauss = #sphere.grid<legendre_gauss, 64 x 128>
!months = tensor<2x64x128xf64>
// The axes are the month, the component of a vector, the ring and the longitude.
!pair = tensor<2x2x64x128xf64>
!coefficients = tensor<2x2x64x64xcomplex<f64>>
!parts = tensor<2x2x64x64x2xf64>

func.func @winds(%east: !months, %north: !months) -> (!months, !months) {
  // The vector transform takes a southward and an eastward component, in that order.
  %south = arith.negf %north : !months
  %v = sphere.reshape %south : !months -> tensor<2x1x64x128xf64>
  %u = sphere.reshape %east : !months -> tensor<2x1x64x128xf64>
  %wind = sphere.concat %v, %u axis 1 : tensor<2x1x64x128xf64>, tensor<2x1x64x128xf64> -> !pair
  %potentials = sphere.sht %wind on #gauss vector : !pair -> !coefficients

  // The divergence is -l (l + 1) / radius times the first potential, and the vorticity
  // +l (l + 1) / radius times the second.
  %l = arith.constant dense<[
      0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0, 13.0, 14.0, 15.0,
      16.0, 17.0, 18.0, 19.0, 20.0, 21.0, 22.0, 23.0, 24.0, 25.0, 26.0, 27.0, 28.0, 29.0, 30.0,
      31.0, 32.0, 33.0, 34.0, 35.0, 36.0, 37.0, 38.0, 39.0, 40.0, 41.0, 42.0, 43.0, 44.0, 45.0,
      46.0, 47.0, 48.0, 49.0, 50.0, 51.0, 52.0, 53.0, 54.0, 55.0, 56.0, 57.0, 58.0, 59.0, 60.0,
      61.0, 62.0, 63.0]> : tensor<64xf64>
  %laplacian = math.fma %l, %l, %l : tensor<64xf64>
  %signs = arith.constant dense<[-1.0, 1.0]> : tensor<2xf64>
  %radius = arith.constant dense<6.37122e6> : tensor<2xf64>
  %scales = arith.divf %signs, %radius : tensor<2xf64>
  %parts = sphere.as_real %potentials : !coefficients -> !parts
  %scaled = sphere.einsum "tclmp,c,l->tclmp" %parts, %scales, %laplacian
      : !parts, tensor<2xf64>, tensor<64xf64> -> !parts
  %derivatives = sphere.as_complex %scaled : !parts -> !coefficients
  %fields = sphere.isht %derivatives on #gauss : !coefficients -> !pair

  %first = sphere.slice %fields axis 1 from 0 to 1 : !pair -> tensor<2x1x64x128xf64>
  %second = sphere.slice %fields axis 1 from 1 to 2 : !pair -> tensor<2x1x64x128xf64>
  %divergence = sphere.reshape %first : tensor<2x1x64x128xf64> -> !months
  %vorticity = sphere.reshape %second : tensor<2x1x64x128xf64> -> !months
  return %vorticity, %divergence : !months, !months
}
