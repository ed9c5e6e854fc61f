"""Uses NetCDF and K-FAC's inverse, and prints the files of the libraries that served them."""

import re
from pathlib import Path

import numpy as np

import sphere

INVERSE = """func.func @f(%a: tensor<1x3xf64>, %d: tensor<1xf64>) -> tensor<1x3xf64> {
  %y = sphere.kfac_inverse %a, %d : tensor<1x3xf64>, tensor<1xf64> -> tensor<1x3xf64>
  return %y : tensor<1x3xf64>
}"""

values = np.arange(40.0).reshape(5, 8)
sphere.write_fields("f.nc4", {"f": sphere.Field(values, sphere.Grid("equiangular", 5, 8))})
np.testing.assert_array_equal(sphere.read_field("f.nc4").values, values)
inverse = sphere.compile(INVERSE)(np.array([[1.0, 1, 0]]), np.ones(1))
np.testing.assert_allclose(inverse, [[1, -1, 2]])
maps = Path("/proc/self/maps").read_text()
print(*set(re.findall(r"\S*/(?:libnetcdf|libscipy_openblas[.-]|libopenblas[.p-])\S*", maps)))
