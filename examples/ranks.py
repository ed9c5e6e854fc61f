"""Resamples a field whose rings are split among ranks. Run it under mpirun, on any number of them.

Each rank passes in its own shard of the field, and gets back its shard of the result.
"""

import numpy as np

import sphere

GRAPH = """
sphere.mesh @mesh <polar = 1>
#bands = #sphere.sharding<@mesh, [{polar}, {}]>
func.func @refine(%x: tensor<9x16xf64> {sphere.sharding = #bands}) -> tensor<17x32xf64> {
  %y = sphere.resample %x from <equiangular, 9 x 16> to <equiangular, 17 x 32>
      : tensor<9x16xf64> -> tensor<17x32xf64>
  return %y : tensor<17x32xf64>
}
"""

world = sphere.Communicator.mpi()
refine = sphere.compile(GRAPH, mesh={"polar": world.size}, communicator=world)
latitudes = np.repeat(np.linspace(90, -90, 9)[:, None], 16, axis=1)
part = refine(latitudes[refine.inputs[0].shard.index])
print(f"rank {world.rank} has latitudes {part[:, 0]} and sent {world.bytes_sent} bytes")
