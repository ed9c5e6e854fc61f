"""Resamples a field onto a finer grid."""

import numpy as np

import sphere

refine = sphere.compile("""
func.func @refine(%x: tensor<9x16xf32>) -> tensor<17x32xf32> {
  %y = sphere.resample %x from <equiangular, 9 x 16> to <equiangular, 17 x 32>
      : tensor<9x16xf32> -> tensor<17x32xf32>
  return %y : tensor<17x32xf32>
}
""")
latitude = np.linspace(90, -90, 9, dtype=np.float32)[:, None].repeat(16, axis=1)
print(refine(latitude)[:3, 0].round(2))  # [90.   78.75 67.5 ]
