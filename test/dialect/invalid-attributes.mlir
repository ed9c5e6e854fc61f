// RUN: sphere-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{unknown grid 'gauss'; expected one of equiangular, legendre_gauss}}
#unknown_grid = #sphere.grid<gauss, 4 x 8>

// -----

// expected-error @below {{expects a grid size of the form 'rings x longitudes'}}
#one_extent = #sphere.grid<lobatto, 4>

// -----

// expected-error @below {{expects 2 to 16384 rings on this kind of grid, but got 1}}
#too_few_rings = #sphere.grid<lobatto, 1 x 8>

// -----

// expected-error @below {{expects 1 to 16384 rings}}
#too_many_rings = #sphere.grid<legendre_gauss, 1000000 x 8>

// -----

// expected-error @below {{expects 1 to 65536 longitudes, but got 0}}
#no_longitudes = #sphere.grid<lobatto, 4 x 0>

// -----

// expected-error @below {{unknown basis 'haar'; expected one of piecewise_linear}}
#unknown_basis = #sphere.basis<haar, 3>

// -----

// expected-error @below {{expects a basis shape of one or two extents}}
#three_extents = #sphere.basis<morlet, 3 x 3 x 3>

// -----

// expected-error @below {{expects basis extents from 1 to 32, but got 33 x 33}}
#too_large = #sphere.basis<morlet, 33>
