"""Small models to train."""

import math

import numpy as np

import sphere
from graphs import join_parts, on_threads, random_complex

CLASSIFIER = """
func.func @classify(%x: tensor<7x5xf64>, %labels: tensor<7xf64>, %w: tensor<3x5xf64>,
                    %b: tensor<3xf64>) -> (tensor<f64>, tensor<7x3xf64>) {
  %logits = sphere.linear %x, %w, %b
      : tensor<7x5xf64>, tensor<3x5xf64>, tensor<3xf64> -> tensor<7x3xf64>
  %loss = sphere.cross_entropy %logits, %labels : tensor<7x3xf64>, tensor<7xf64> -> tensor<f64>
  return %loss, %logits : tensor<f64>, tensor<7x3xf64>
}"""

# Its weights are sharded, repeated and complex, and its grid divides into no mesh evenly.
FORECAST = """
sphere.mesh @mesh <polar = 1, azimuth = 1>
#tiles = #sphere.sharding<@mesh, [{}, {}, {polar}, {azimuth}]>
#grid = #sphere.grid<equiangular, 7 x 9>
!field = tensor<2x2x7x9xf64>
!pairs = tensor<7x9x2xf64>
func.func @forecast(
    %x: !field {sphere.sharding = #tiles}, %target: !field {sphere.sharding = #tiles},
    %w: tensor<2x2x4xf64>, %b: tensor<2xf64>,
    %map: tensor<7x9xcomplex<f64>> {sphere.sharding = #sphere.sharding<@mesh, [{polar}, {}]>})
    -> tensor<f64> {
  %0 = sphere.disco_conv %x, %w, %b from #grid to #grid basis <harmonic, 2 x 2> cutoff 0.8
      : !field, tensor<2x2x4xf64>, tensor<2xf64> -> !field
  %1 = math.tanh %0 : !field
  %2 = sphere.as_real %map : tensor<7x9xcomplex<f64>> -> !pairs
  %3 = sphere.broadcast %2 axes [2, 3, 1] : !pairs -> !field
  %y = arith.mulf %1, %3 : !field
  %loss = sphere.squared_error %y, %target on #grid : !field, !field -> tensor<f64>
  return %loss : tensor<f64>
}"""


def draw_classifier_weights(seed=0):
    rng = np.random.default_rng(seed)
    return {"w": rng.normal(size=(3, 5)), "b": rng.normal(size=3)}


def draw_examples(step):
    rng = np.random.default_rng([1, step])
    return rng.normal(size=(7, 5)), rng.integers(3, size=7)


def draw_forecast_weights():
    rng = np.random.default_rng(0)
    real = {"w": rng.normal(size=(2, 2, 4)), "b": rng.normal(size=2)}
    return real | {"map": random_complex(rng, 7, 9)}


def advance_forecast(trainer, steps):
    """Returns the losses. The batch depends only on the number of the step."""
    losses = []
    for _ in range(steps):
        batch = np.random.default_rng([2, trainer.steps]).normal(size=(2, 2, 2, 7, 9))
        parts = (x[info.shard.index] for x, info in zip(batch, trainer.inputs, strict=True))
        losses.append(float(trainer.step(*parts)))
    return losses


def read_all(trainer):
    return {info.name: trainer.get(info.name) for info in trainer.weights + trainer.state}


def run_forecast(mesh, work, **options):
    """Returns what `work` does on each rank's trainer, and then the whole weights and state."""

    def run_rank(end):
        sizes = {"polar": mesh[0], "azimuth": mesh[1]}
        weights = draw_forecast_weights()
        trainer = sphere.Trainer(FORECAST, weights, mesh=sizes, communicator=end, **options)
        return work(trainer), trainer.weights + trainer.state, read_all(trainer)

    ranks = on_threads(math.prod(mesh), run_rank)
    wholes = {
        name: join_parts([(infos[i].shard, parts[name]) for _, infos, parts in ranks])
        for i, name in enumerate(ranks[0][2])
    }
    return [result for result, _, _ in ranks], wholes
