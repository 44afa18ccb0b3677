"""Fitting the network to aligned frames by cross-entropy, with a checkpoint after each round."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from asr.acoustic.files import Acoustics
from asr.acoustic.tdnn import STRIDE, Tdnn, margin
from asr.base.errors import InputError
from asr.base.files import writing
from asr.base.progress import track
from asr.base.types import Floats
from asr.train.neural.batches import BATCH, Stretches, plan_rounds
from asr.train.neural.distortion import Distortion
from asr.train.neural.module import TdnnModule
from asr.train.shards import Shard
from asr.train.stages import Stage

log = logging.getLogger(__name__)

_LEARNING_RATE = 6e-3
_WEIGHT_DECAY = 0.04
_WARM_UP = 0.25  # the rounds in which the learning rate rises from 0
_COOL_DOWN = 0.6  # the last share of training, in which it falls to 0
_WHITENING_STRETCHES = 500


class Trainer:
    """A network with its optimisers: Muon for the hidden layers' matrices, AdamW for the rest."""

    def __init__(self, module: TdnnModule) -> None:
        hidden = [module.input, *module.down, *module.up, module.embedding]
        matrices = [layer.weight for layer in hidden]
        others = [each for each in module.parameters() if not any(each is m for m in matrices)]
        self.module = module
        self.optimisers = [
            torch.optim.Muon(matrices, weight_decay=_WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0, fused=True),
        ]
        self._in_bfloat16 = _has_bfloat16()

    def update(self, batch: Stretches, rate: float, random: np.random.Generator) -> float:
        """Learn from a batch at this learning rate. Returns the batch's cross-entropy."""
        loss = self._loss(batch, random)
        loss.backward()
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
        return loss.item()

    def save(self, path: Path, rounds: int) -> None:
        states = [part.state_dict() for part in (self.module, *self.optimisers)]
        with writing(path) as file:
            torch.save((rounds, states), file)

    def load(self, path: Path) -> int:
        """Take over a checkpoint, and return how many rounds it has had."""
        rounds, states = torch.load(path, weights_only=True)
        for part, state in zip((self.module, *self.optimisers), states, strict=True):
            part.load_state_dict(state)
        return rounds

    def _loss(self, batch: Stretches, random: np.random.Generator) -> torch.Tensor:
        """Of one frame in each step. Its neighbours would cost as much and teach little more."""
        steps = batch.state.shape[1] // STRIDE
        step, stretch = np.indices((steps, len(batch.state))).reshape(2, -1)
        place = random.integers(STRIDE, size=len(step))
        state = torch.from_numpy(batch.state[stretch, step * STRIDE + place]).long()
        weight = torch.from_numpy(batch.weight[stretch, step * STRIDE + place])
        with torch.autocast("cpu", torch.bfloat16, enabled=self._in_bfloat16):
            embeddings = self.module(_time_first(batch.frames)).flatten(0, 2)
            chosen = torch.from_numpy(np.arange(len(step)) * STRIDE + place)
            logits = self.module.output(embeddings.index_select(0, chosen))
        losses = torch.nn.functional.cross_entropy(logits, state, reduction="none")
        return (losses.float() * weight).mean()


def fit_tdnn(
    acoustics: Acoustics,
    shards: Sequence[Shard],
    stage: Stage,
    distortion: Distortion,
    checkpoint: Path,
    threads: int,
) -> Tdnn:
    """Train on the shards' alignment, going on from `checkpoint` if it exists."""
    front_end, frames = acoustics.front_end, acoustics.model.occupancy + 1
    log_prior = np.log(frames / frames.sum())
    rounds = plan_rounds(shards, stage.network_epochs, stage.network_seed)
    with _torch_state(stage.network_seed, threads):
        sizes = len(front_end.silence_mean), len(frames), stage.network_units, stage.network_blocks
        trainer = Trainer(TdnnModule(*sizes))
        done = trainer.load(checkpoint) if checkpoint.exists() else 0
        if done:
            log.info("going on after round %d of the network's %d", done, len(rounds))
        for number in track(range(done, len(rounds)), "neural network"):
            random = np.random.default_rng([stage.network_seed, number])
            stretches = rounds[number].read(front_end, margin(stage.network_blocks))
            if number == 0:
                sample = stretches.frames[:: len(stretches.frames) // _WHITENING_STRETCHES + 1]
                trainer.module.initialise(_time_first(sample), log_prior)
            count, loss = -(-len(stretches.state) // BATCH), 0.0
            for turn, batch in enumerate(stretches.batches(random)):
                distorted = batch._replace(frames=distortion(batch.frames, random))
                rate = _learning_rate(number + (turn + 0.5) / count, len(rounds))
                loss += trainer.update(distorted, rate, random) / count
            if not np.isfinite(loss):
                raise InputError("the network's training diverged; try another `network_seed`")
            log.debug("round %d of %d: cross-entropy %.3f", number + 1, len(rounds), loss)
            trainer.save(checkpoint, number + 1)
        return trainer.module.export(log_prior)


def _learning_rate(done: float, rounds: int) -> float:
    return _LEARNING_RATE * min(done / _WARM_UP, 1, (1 - done / rounds) / _COOL_DOWN)


@contextmanager
def _torch_state(seed: int, threads: int) -> Iterator[None]:
    """Set PyTorch's seed and threads, and give the caller's back afterwards."""
    earlier = torch.get_num_threads()
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        torch.set_num_threads(threads)
        try:
            yield
        finally:
            torch.set_num_threads(earlier)


def _has_bfloat16() -> bool:
    """Whether the CPU multiplies in bfloat16 itself. Emulating that is slower than float32."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _time_first(frames: Floats) -> torch.Tensor:
    return torch.from_numpy(frames).transpose(0, 1)
