"""Runs a model and its gradients in each of sphere's ways, to compare them with torch-harmonics."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
import torch_harmonics

import sphere
from weather import build_model, draw_inputs, export_graph

# The output, and the gradient by each input and parameter, under their names in a derived graph.
Results = Mapping[str, torch.Tensor]


@dataclass(frozen=True)
class Case:
    """The two versions of a model with equal weights, and what they are given."""

    name: str
    size: str
    peer: torch.nn.Module
    model: torch.nn.Module
    inputs: Sequence[torch.Tensor]
    cotangent: torch.Tensor

    @staticmethod
    def draw(name: str, size: str, batch: int = 1) -> "Case":
        torch.manual_seed(0)
        peer, model = build_model(name, size, torch_harmonics), build_model(name, size)
        model.load_state_dict(peer.state_dict())
        inputs = [x.requires_grad_() for x in draw_inputs(model, batch)]
        return Case(name, size, peer, model, inputs, torch.randn_like(inputs[0]))

    def differentiate(self, model: torch.nn.Module, autocast: torch.dtype | None = None) -> Results:
        """`model` is one of the two, or a compiled form of it."""
        leaves = self._name_leaves(model)
        with torch.autocast("cpu", autocast) if autocast else nullcontext():
            output = model(*self.inputs)
        gradients = torch.autograd.grad(output, list(leaves.values()), self.cotangent)
        names = ["output0", *(f"grad_{name}" for name in leaves)]
        return dict(zip(names, (output.detach(), *gradients), strict=True))

    def differentiate_on_mesh(self, polar: int, azimuth: int) -> Results:
        """By the exported graph, with the ranks as threads."""
        text = export_graph(self.name, self.size, len(self.cotangent)).text()
        given = {name: x.detach() for name, x in self._name_leaves(self.model).items()}
        given["grad_output0"] = self.cotangent

        def run_rank(communicator: sphere.Communicator) -> Any:
            mesh = {"polar": polar, "azimuth": azimuth}
            program = sphere.compile(
                text, threads=1, mesh=mesh, communicator=communicator, derive="vjp"
            )
            parts = program(*(given[x.name][x.shard.index].contiguous() for x in program.inputs))
            return zip(program.outputs, map(torch.from_numpy, parts), strict=True)

        results: dict[str, torch.Tensor] = {}
        with ThreadPoolExecutor(polar * azimuth) as pool:
            for parts in pool.map(run_rank, sphere.Communicator.threads(polar * azimuth)):
                for info, part in parts:
                    if info.name not in results:
                        results[info.name] = part.new_full(info.shard.global_shape, torch.nan)
                    results[info.name][info.shard.index] = part
        return results

    def _name_leaves(self, model: torch.nn.Module) -> dict[str, torch.Tensor]:
        # A compiled model adds a prefix to the names.
        return {f"input{i}": x for i, x in enumerate(self.inputs)} | {
            name.removeprefix("_orig_mod."): x for name, x in model.named_parameters()
        }


def find_largest_difference(results: Results, expected: Results) -> tuple[float, str]:
    """As a share of the largest value of its tensor, whose name comes with it."""
    shares = {
        name: (results[name] - tensor).abs().max() / tensor.abs().max()
        for name, tensor in expected.items()
    }
    return max((float(share.nan_to_num(torch.inf)), name) for name, share in shares.items())
