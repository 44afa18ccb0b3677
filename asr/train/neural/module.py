"""The network of `asr.acoustic.tdnn` in the form that PyTorch trains."""

import numpy as np
import torch
from torch import Tensor, nn

from asr.acoustic.tdnn import SKIP, STRIDE, WINDOW, Tdnn
from asr.base.types import Floats

_EMBEDDING = 80
_UNITS_FOR_BOTTLENECK = 6
_WHITENING_FLOOR = 0.03  # of a variance, so that directions that hold only noise stay small


class TdnnModule(nn.Module):
    """Time is the first axis of every tensor, so that a delay is a contiguous slice."""

    mean: Tensor
    whitening: Tensor

    def __init__(self, cepstra: int, states: int, units: int, blocks: int) -> None:
        super().__init__()
        inputs, both = WINDOW * cepstra, 2 * (units // _UNITS_FOR_BOTTLENECK)
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("whitening", torch.eye(inputs))
        self.input = nn.Linear(inputs, units)
        self.down = nn.ModuleList(nn.Linear(units, both, bias=False) for _ in range(blocks))
        self.up = nn.ModuleList(nn.Linear(both, units) for _ in range(blocks))
        self.norms = nn.ModuleList(nn.BatchNorm1d(units) for _ in range(1 + blocks))
        self.embedding = nn.Linear(units, STRIDE * _EMBEDDING, bias=False)
        self.output = nn.Linear(_EMBEDDING, states)

    def initialise(self, frames: Tensor, log_prior: Floats) -> None:
        """Whiten the input by a sample of frames, and begin with each state at its prior."""
        windows = _windows(frames).flatten(0, 1).double()
        deviation = windows.std(dim=0) + 1e-6
        values, vectors = torch.linalg.eigh(torch.cov((windows / deviation).T))
        whitening = vectors / (values + _WHITENING_FLOOR).sqrt() / deviation[:, None]
        with torch.no_grad():
            self.mean.copy_(windows.mean(dim=0))
            self.whitening.copy_(whitening)
            self.output.bias.copy_(torch.from_numpy(log_prior))
            self.output.weight.mul_(0.1)

    def forward(self, frames: Tensor) -> Tensor:
        """From [frames, stretches, cepstra] to embeddings, [steps, stretches, STRIDE, size]."""
        hidden = self._activate(0, self.input((_windows(frames) - self.mean) @ self.whitening))
        for layer, (down, up) in enumerate(zip(self.down, self.up, strict=True), 1):
            before, now = down(hidden).chunk(2, dim=2)
            narrow = before[:-1] + now[1:]
            wide = self._activate(layer, up(torch.cat([narrow[:-1], narrow[1:]], dim=2)))
            hidden = torch.add(wide, hidden[1:-1], alpha=SKIP)
        return self.embedding(hidden).unflatten(2, (STRIDE, -1))

    def export(self, log_prior: Floats) -> Tdnn:
        """Plain arrays, with the whitening and the batch statistics folded in."""
        arrays = {name: value.numpy() for name, value in self.state_dict().items()}

        def stacked(layers: str, name: str) -> Floats:
            count = len(getattr(self, layers))
            return np.stack([arrays[f"{layers}.{number}.{name}"].T for number in range(count)])

        input_weight = arrays["whitening"] @ arrays["input.weight"].T
        input_bias = arrays["input.bias"] - arrays["mean"] @ input_weight
        variance = stacked("norms", "running_var") + self.norms[0].eps
        scale = stacked("norms", "weight") / np.sqrt(variance)
        weights = {
            "input_weight": input_weight,
            "down": stacked("down", "weight"),
            "up": stacked("up", "weight"),
            "bias": np.vstack([input_bias, stacked("up", "bias")]),
            "scale": scale,
            "shift": stacked("norms", "bias") - stacked("norms", "running_mean") * scale,
            "embedding_weight": arrays["embedding.weight"].T,
            "output_weight": arrays["output.weight"],
            "output_bias": arrays["output.bias"] - log_prior,
        }
        return Tdnn(**{name: np.array(each, "f4", order="C") for name, each in weights.items()})

    def _activate(self, layer: int, values: Tensor) -> Tensor:
        return self.norms[layer](values.relu().flatten(0, 1)).view_as(values)


def _windows(frames: Tensor) -> Tensor:
    return frames.unfold(0, WINDOW, STRIDE).transpose(2, 3).flatten(2)
