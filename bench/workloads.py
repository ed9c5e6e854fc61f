"""The workloads and their targets."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Grid = tuple[str, tuple[int, int]]
GAUSS: Grid = ("legendre-gauss", (360, 720))
COARSE: Grid = ("legendre-gauss", (180, 360))
DEGREE: Grid = ("equiangular", (180, 360))
ERA5: Grid = ("equiangular", (721, 1440))


@dataclass(frozen=True)
class Disco:
    source: Grid
    target: Grid
    inputs: int
    outputs: int
    cutoff: float
    groups: int = 1
    transposed: bool = False

    def build(self, layer: Callable[..., Any], basis: str) -> Any:
        return layer(
            self.inputs,
            self.outputs,
            self.source[1],
            self.target[1],
            (3, 3),
            basis_type=basis,
            basis_norm_mode="mean",
            groups=self.groups,
            grid_in=self.source[0],
            grid_out=self.target[0],
            bias=False,
            theta_cutoff=self.cutoff,
        )


@dataclass(frozen=True)
class Workload:
    """`must` and `goal` are speed-ups on one thread, over the fastest of `rivals`.

    `over_shtns` has the same two for SHTns, where that is not a rival.
    """

    name: str
    must: float
    goal: float
    disco: Disco | None = None
    resamples: bool = False
    first_call_seconds: float | None = None
    extra_megabytes: float | None = None
    rivals: tuple[str, ...] = ("torch-harmonics",)
    over_shtns: tuple[float, float] = (0, 0)
    has_gradients: bool = True
    is_block: bool = False
    # The kind and the size of a ring grid, and the degrees of a round trip on it.
    rings: tuple[str, int, int] | None = None

    @property
    def graph(self) -> Path:
        return Path(__file__).parent / "graphs" / f"{self.name}.mlir"


_LOCAL = 4 * math.pi / 359
WORKLOADS = (
    Workload(
        "disco_local",
        10,
        30,
        Disco(GAUSS, GAUSS, 64, 64, _LOCAL),
        first_call_seconds=1.5,
        extra_megabytes=100,
    ),
    Workload("disco_depthwise", 20, 100, Disco(GAUSS, GAUSS, 64, 64, _LOCAL, groups=64)),
    Workload("disco_wide", 45, 200, Disco(GAUSS, GAUSS, 16, 16, 12 * math.pi / 359)),
    Workload("disco_small", 2.5, 6, Disco(DEGREE, DEGREE, 64, 64, 0.017)),
    Workload("disco_up", 8, 30, Disco(COARSE, GAUSS, 32, 32, 2 * math.pi / 179, transposed=True)),
    Workload("resample", 10, 45, resamples=True),
    Workload("encoder", 10, 30, Disco(ERA5, GAUSS, 5, 45, math.pi / 360, groups=5)),
    Workload(
        "decoder",
        100,
        500,
        Disco(ERA5, ERA5, 45, 5, math.pi / 360, groups=5),
        resamples=True,
        first_call_seconds=4,
    ),
    Workload("sht_roundtrip", 5.5, 9, rivals=("torch-harmonics", "ducc0"), over_shtns=(2.5, 5)),
    # A gigabyte, less the input and the output.
    Workload("sht_large", 1, 1.3, extra_megabytes=865, rivals=("ducc0", "SHTns")),
    Workload("sht_small", 1.2, 2, rivals=("ducc0",)),
    Workload("sht_small_128", 1.2, 2, rivals=("ducc0",)),
    *(
        Workload(f"sht_{rings[0]}", 2.5, 5, first_call_seconds=3, rivals=("ducc0",), rings=rings)
        for rings in (("octahedral", 320, 320), ("healpix", 128, 256))
    ),
    Workload("so3_roundtrip", 4, 10, rivals=("PyTorch",)),
    Workload("local_block", 6, 25, Disco(GAUSS, GAUSS, 64, 64, _LOCAL), is_block=True),
    Workload("global_block", 3.5, 14, is_block=True),
    Workload("kfac_conv", 1.5, 2.5, rivals=("PyTorch", "PyTorch by sample"), has_gradients=False),
)
