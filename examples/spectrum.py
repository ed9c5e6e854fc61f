"""Prints how much of the EGM96 geoid, by NGA and NASA, lies in each degree."""

import os

import numpy as np

import sphere

analyse = sphere.compile("""
func.func @analyse(%x: tensor<721x1440xf64>) -> tensor<720x720xcomplex<f64>> {
  %c = sphere.sht %x on <equiangular, 721 x 1440> exact
      : tensor<721x1440xf64> -> tensor<720x720xcomplex<f64>>
  return %c : tensor<720x720xcomplex<f64>>
}
""")

# After a header of 40 bytes, the file starts at the south pole and at 180 degrees west. Sphere
# starts at the north pole and at longitude 0, so the rows are reversed and the columns rolled.
path = os.environ.get("SPHERE_GEOID", "/usr/share/proj/egm96_15.gtx")
stored = np.fromfile(path, ">f4", offset=40).reshape(721, 1440)
power = np.abs(analyse(np.roll(stored[::-1], 720, axis=1).astype(np.float64))) ** 2

# The negative orders of a real field are not stored, so each positive order counts twice.
amplitudes = np.sqrt((power[:, 0] + 2 * power[:, 1:].sum(axis=1)) / (4 * np.pi))
print("degree  rms, metres")
for degree in (0, 1, 2, 3, 4, 5, 10, 20, 50, 100, 200, 300, 360, 361, 400, 719):
    print(f"{degree:6} {amplitudes[degree]:11.5g}")
