"""Single spectral, S2 and SO(3) layers, and their K-FAC directions by a dense Kronecker solve.

The loss is the sum of the layer's result times `e`, so `e` is the error. The features and errors at
each position come from the interpreter, and the rest from the definitions, in NumPy.
"""

import math
from dataclasses import dataclass

import numpy as np

import sphere
from graphs import pick, random_complex

OPTIONS = {"damping_act": 0.2, "damping_err": 0.05, "use_pi": True, "clip": math.inf}


def interpret(build, *arrays):
    graph = sphere.Graph()
    inputs = (graph.input(f"x{i}", x.shape, x.dtype) for i, x in enumerate(arrays))
    graph.output("y", build(graph, *inputs))
    return sphere.compile(graph.text(), target="interpreter")(*arrays)


def solve_densely(a, g, gradient):
    """`gradient` is `[outputs, features]`."""
    sizes = [np.trace(factor) / len(factor) for factor in (a, g)]
    pi = math.sqrt(sizes[0] / sizes[1])
    damped_a = a + OPTIONS["damping_act"] * pi * np.eye(len(a))
    damped_g = g + OPTIONS["damping_err"] / pi * np.eye(len(g))
    return np.linalg.solve(np.kron(damped_g, damped_a), gradient.ravel()).reshape(gradient.shape)


def list_bands(degrees, most):
    """Each band ends one step along a geometric series from its start to the last degree."""
    bands, start = [], 0
    for left in range(min(most, degrees), 0, -1):
        stop = max(start + 1, round(np.geomspace(start + 1, degrees + 1, left + 1)[1]) - 1)
        bands.append(range(start, stop))
        start = stop
    return bands


@dataclass
class Case:
    x: np.ndarray
    e: np.ndarray
    weights: dict

    def write(self, mesh=None, shardings=()):
        graph = sphere.Graph()
        if mesh:
            graph.mesh(mesh)
        arrays = {"x": self.x, "e": self.e} | self.weights
        x, e, *weights = (graph.input(name, a.shape, a.dtype) for name, a in arrays.items())
        for name, sharding in dict(shardings).items():
            graph.shard_input(name, sharding)
        y = self.apply(graph, x, *weights)
        graph.output("loss", graph.reduce("sum", y * e, range(len(e.shape))))
        return graph.text()


@dataclass
class SpectralCase(Case):
    source: sphere.Grid
    target: sphere.Grid
    degree_bands: int

    @staticmethod
    def make(rng, leading, shape, source, target, degree_bands, has_bias):
        groups, inputs, outputs, degrees = shape
        weights = {"weight": random_complex(rng, *shape)}
        if has_bias:
            weights["spectral_bias"] = random_complex(rng, 1, groups * inputs, degrees, degrees)
        x = rng.normal(size=(*leading, groups * inputs, source.nlat, source.nlon))
        e = rng.normal(size=(*leading, groups * outputs, target.nlat, target.nlon))
        return SpectralCase(x, e, weights, source, target, degree_bands)

    @staticmethod
    def draw(seed):
        rng = np.random.default_rng([7, seed])
        source, target = (
            sphere.Grid(
                pick(rng, ["legendre_gauss", "equiangular"]), *rng.integers(3, 12, 2).tolist()
            )
            for _ in range(2)
        )
        shape = rng.integers(1, [4, 5, 5, 9]).tolist()
        leading = [(3,), (), (2, 3)][seed % 3]
        return SpectralCase.make(
            rng, leading, shape, source, target, int(rng.integers(1, 6)), seed % 2
        )

    @property
    def options(self):
        return OPTIONS | {"degree_bands": self.degree_bands}

    def apply(self, graph, x, *weights):
        return graph.spectral_conv(x, *weights, source=self.source, target=self.target)

    def find_coefficients(self):
        size = self.weights["weight"].shape[-1]
        c = interpret(lambda graph, x: graph.sht(x, self.source, lmax=size, mmax=size), self.x)
        if "spectral_bias" in self.weights:
            integrals = interpret(lambda graph, x: graph.integrate(x, self.source), self.x)
            c = c + integrals[..., None, None] * self.weights["spectral_bias"][0]
        return c

    def solve(self):
        groups, inputs, outputs, size = self.weights["weight"].shape
        samples = len(self.x) if self.x.ndim > 3 else 1
        units = np.eye(size * size).reshape(size, size, size, size) * np.reshape(
            [1, 1j], (2, 1, 1, 1, 1)
        )
        waves = interpret(lambda graph, c: graph.isht(c, self.target), units)
        by_parts = np.einsum("...ij,plmij->p...lm", self.e, waves)
        by_coefficient = (by_parts[0] + 1j * by_parts[1]).reshape(-1, groups, outputs, size, size)
        c = self.find_coefficients().reshape(-1, groups, inputs, size, size)
        gradient = np.einsum("ngolm,ngilm->giol", by_coefficient, c.conj())

        def list_positions(group, degree):
            """Yields the features and errors at the orders from -l to l that the target has."""
            for m in range(min(degree, self.target.nlon // 2) + 1):
                a, e = c[:, group, :, degree, m], by_coefficient[:, group, :, degree, m]
                if 2 * m in (0, self.target.nlon):
                    yield from zip(a, e, strict=True)
                else:
                    yield from zip(a, e / 2, strict=True)
                    yield from zip(a.conj(), e.conj() / 2, strict=True)

        direction = np.zeros_like(gradient)
        for group in range(groups):
            for band in list_bands(size, self.degree_bands):
                pairs = (pair for degree in band for pair in list_positions(group, degree))
                a, e = map(np.array, zip(*pairs, strict=True))
                of_inputs = (a.T @ a.conj()).real / samples / len(band)
                of_errors = (e.T @ e.conj()).real * samples**2 / len(e)
                for degree in band:
                    block = gradient[group, :, :, degree].T
                    direction[group, :, :, degree] = solve_densely(of_inputs, of_errors, block).T
        return {"weight": direction}


@dataclass
class RotationCase(Case):
    points: list
    options = OPTIONS

    @staticmethod
    def make(rng, angles, samples, shape, b_in, b_out):
        inputs, outputs, count = shape
        weights = {"kernel": rng.normal(size=shape), "bias": rng.normal(size=(1, outputs, 1, 1, 1))}
        x = 0.5 + rng.normal(size=(samples, inputs, *[2 * b_in] * angles))
        e = rng.normal(size=(samples, outputs, *[2 * b_out] * 3))
        return RotationCase(x, e, weights, rng.uniform(0.1, 3, (count, angles)).tolist())

    @staticmethod
    def draw(seed):
        rng = np.random.default_rng([8, seed])
        b_out, b_in = sorted(rng.integers(1, 5, 2).tolist())
        # Only a convolution on SO(3) may raise the bandwidth.
        b_in, b_out = (2, 3) if seed == 3 else (b_in, b_out)
        shape = rng.integers(1, [4, 4, 6]).tolist()
        return RotationCase.make(rng, 2 + seed % 2, int(rng.integers(1, 4)), shape, b_in, b_out)

    def apply(self, graph, x, kernel, bias):
        convolve = graph.s2_convolution if self.x.ndim == 4 else graph.so3_convolution
        return convolve(x, kernel, bias, self.e.shape[-1] // 2, self.points)

    def find_features(self):
        """The result of each entry of the kernel alone, and then the ones of the bias."""
        inputs, _, points = self.weights["kernel"].shape
        count = inputs * points
        kernels = np.eye(count).reshape(inputs, points, count).transpose(0, 2, 1)
        features = interpret(self.apply, self.x, kernels, np.zeros((1, count, 1, 1, 1)))
        return np.concatenate([features, np.ones_like(features[:, :1])], 1)

    def find_ring_weights(self):
        """The quadrature along beta, with a mean of 1."""
        size = self.e.shape[-1]
        rings = np.eye(size)[:, :, None, None] * np.ones((size, size))
        return size * interpret(lambda graph, x: graph.so3_integrate(x), rings)

    def solve(self):
        inputs, outputs, points = self.weights["kernel"].shape
        a, e = self.find_features(), self.e
        of_inputs = np.einsum("nibac,njbac,b->ij", a, a, self.find_ring_weights()) / len(e)
        of_errors = np.einsum("nobac,npbac->op", e, e) * len(e) / e[0, 0].size
        direction = solve_densely(of_inputs, of_errors, np.einsum("nobac,nibac->oi", e, a))
        return {
            "kernel": direction[:, :-1].reshape(outputs, inputs, points).transpose(1, 0, 2),
            "bias": direction[:, -1].reshape(1, -1, 1, 1, 1),
        }
