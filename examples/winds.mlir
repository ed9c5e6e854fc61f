// Computes the vorticity and the divergence, in 1/s, of the January and July winds at 300 hPa in
// NCAR's file uv300.nc. Run it with:
//   sphere-run examples/winds.mlir --input east=uv300.nc:U --input north=uv300.nc:V --plot map.png
#gauss = #sphere.grid<legendre_gauss, 64 x 128>
!months = tensor<2x64x128xf64>
// The axes are the month, the member of a pair, the ring and the longitude.
!one = tensor<2x1x64x128xf64>
!pair = tensor<2x2x64x128xf64>
!coefficients = tensor<2x2x64x64xcomplex<f64>>

func.func @winds(%east: !months, %north: !months) -> (!months, !months) {
  %u = sphere.reshape %east : !months -> !one
  %v = sphere.reshape %north : !months -> !one
  %wind = sphere.concat %u, %v axis 1 : !one, !one -> !pair
  %c = sphere.vorticity_divergence %wind on #gauss radius 6.37122e6 : !pair -> !coefficients
  %fields = sphere.isht %c on #gauss : !coefficients -> !pair
  %first = sphere.slice %fields axis 1 from 0 to 1 : !pair -> !one
  %second = sphere.slice %fields axis 1 from 1 to 2 : !pair -> !one
  %vorticity = sphere.reshape %first : !one -> !months
  %divergence = sphere.reshape %second : !one -> !months
  return %vorticity, %divergence : !months, !months
}
