"""DriftNet: a convolutional encoder of the fields, and a recurrent decoder that follows each particle."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

from driftnet.dynamics.field import Field, Grid
from driftnet.dynamics.flow import Flow
from driftnet.dynamics.sampler import Sample, Sampler, Time
from driftnet.dynamics.sphere import Pairs
from driftnet.dynamics.state import Renewal, State
from driftnet.models import encoder
from driftnet.models.first_guess import MAX_DAYS_AHEAD, SCALES_KM, FirstGuess
from driftnet.models.gridded import VELOCITY, GriddedModel
from driftnet.models.smoothing import Maps, at_times
from driftnet.models.transport import DAY_S
from driftnet.models.weighted_sum import FieldFlow

# Nodes encoded at once: few enough to stay in a CPU's cache, and enough to fill a GPU.
NODES_AT_ONCE = (90_000, 8_000_000)
# The decoder's adjustments stay within this share of the local velocity and of the typical speed.
MAX_ADJUSTMENT = 0.5
GUESS, CORRECTION, VALUES, MASKS, LATENT = "first guess", "tracers' part", "values", "masks", "latent maps"


class DriftNet(GriddedModel):
    """Velocity = (first guess + the encoder's correction) x the decoder's gain + the decoder's offset.

    The first guess is a filter over `scales_km`, corrected by the movement of `tracers` up to `days_ahead`. Without
    scales it is the plain current, and the encoder sees each frame alone. The decoder reads the latent maps at the
    particle every `remember_every` seconds, and its gain and offset hold until the next reading.
    """

    name = "driftnet"
    remember_every: float
    halo = encoder.HALO
    training_halo = encoder.TRAINING_HALO
    stride = encoder.STRIDE
    has_encoding = True
    error: Tensor
    """Usual of the first guess (m/s). The corrections come in this unit, so a good guess gets small ones."""

    def __init__(
        self,
        predictors: Sequence[str],
        spacing: Sequence[float],
        remember_every: float,
        width: int = 16,
        latents: int = 4,
        hidden: int = 16,
        scales_km: Sequence[float] = SCALES_KM,
        tracers: Sequence[str] = (),
        days_ahead: float = MAX_DAYS_AHEAD,
    ) -> None:
        super().__init__(predictors, spacing, remember_every)
        derived = 0
        if scales_km:
            self.start_from(FirstGuess(predictors, spacing, scales_km, tracers, days_ahead, rich=True))
            self.lookback = max(self.lookback, DAY_S)
            derived = (2 if tracers else 1) + len(predictors)
        self.encoder = encoder.Encoder(derived + len(predictors), 3 * derived + self.channels.count, width, latents)
        self.cell = nn.GRUCell(latents + 2, hidden)
        self.features = latents + hidden + 1
        self.head = nn.Linear(hidden, 3)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.register_buffer("error", torch.tensor(0.1))

    def normalise_fields(self, samples: Iterable[Mapping[str, Field]], speed: float) -> None:
        super().normalise_fields(samples, speed)
        self.error.fill_(speed)

    @torch.no_grad()
    def expect_error(self, error: float) -> None:
        """The corrections that it has learned stay as large as they are."""
        for weights in (*self.encoder.outputs(), *self.head.parameters()):
            weights.mul_(self.error / error)
        self.error.fill_(error)

    def prepared(self, fields: Mapping[str, Field]) -> Mapping[str, Field]:
        """The first guess with its tracers' part, and the channels. Only those keep the days before."""
        base, vectors = fields[self.predictors[0]], self.channels.vectors(fields)
        if self.first_guess is None:
            guesses = [base.with_values(self.channels.first_guess(vectors)).without_context()]
        else:
            guesses = self.first_guess(fields)
        values, masks = (base.with_values(each.unflatten(0, base.values.shape[:2])) for each in self.channels(vectors))
        return dict(zip((GUESS, CORRECTION), guesses, strict=False)) | {VALUES: values, MASKS: masks}

    def _seen(self, fields: Mapping[str, Field], frames: slice) -> tuple[Maps, Maps]:
        """The encoder's values and masks at some frames of `prepared` fields."""
        values, masks = (fields[name].without_context().values[:, frames] for name in (VALUES, MASKS))
        if self.first_guess is None:
            return values, masks
        derived = [fields[GUESS].values[:, frames] / self.speed]
        if CORRECTION in fields:
            derived.append(fields[CORRECTION].values[:, frames] / self.first_guess.transport.error)
        before = [time - DAY_S for time in fields[GUESS].times[frames]]
        values_before, masks_before = (
            at_times(fields[name].values, fields[name].times, before) for name in (VALUES, MASKS)
        )
        both = (masks * (masks_before > 0.999))[:, :, : len(self.predictors)]
        changes = (values - values_before).unflatten(2, (-1, 2)) * both[:, :, :, None]
        return (
            torch.cat([*(each.nan_to_num() for each in derived), changes.flatten(2, 3), values], dim=2),
            torch.cat([*(~each[:, :, :1].isnan() for each in derived), both, masks], dim=2),
        )

    def flow(self, fields: Mapping[str, Field]) -> Flow:
        fields = fields if VELOCITY in fields else self.encoded(fields)
        return Decoder(self, fields[VELOCITY], fields[LATENT])

    def encoded(self, fields: Mapping[str, Field]) -> Mapping[str, Field]:
        fields = fields if GUESS in fields else self.prepared(fields)
        guess = fields[GUESS]
        batch = len(guess.values)
        count = max(NODES_AT_ONCE[not guess.values.is_cpu] // guess.values[:, 0, 0].numel(), 1)
        seen = (self._seen(fields, slice(first, first + count)) for first in range(0, len(guess.times), count))
        parts = [self.encoder(values.flatten(0, 1), masks.flatten(0, 1)) for values, masks in seen]
        correction, latent = (
            torch.cat([each.unflatten(0, (batch, -1)) for each in maps], dim=1).to(guess.dtype).contiguous()
            for maps in zip(*parts, strict=True)
        )
        velocity = guess.with_values(torch.addcmul(guess.values, correction, self.error))
        grid = guess.grid
        height, width = latent.shape[-2:]
        blocks = Grid(grid.origin + grid.cell / 2, (2 * grid.spacing[0], 2 * grid.spacing[1]), (width, height))
        return {VELOCITY: velocity, LATENT: Field(latent, guess.times, blocks)}


class Decoder(FieldFlow):
    """A particle keeps its gain and offset, the recurrent cell's state, and what that last read."""

    def __init__(self, model: DriftNet, velocity: Field, latent: Field) -> None:
        super().__init__([velocity])
        self.model, self.latent = model, Sampler(latent)
        self.max_adjustment = MAX_ADJUSTMENT * (model.error / model.speed).clamp(max=1)

    def velocity(self, time: Time, position: Pairs, state: State) -> Sample:
        velocity, known = super().velocity(time, position, state)
        return Sample(torch.addcmul(state["decoder_offset"], velocity, state["decoder_gain"]), known)

    def renewals(self) -> list[Renewal]:
        return [Renewal(self.model.remember_every, lambda now, state: self.remember(now.time, now.position, state))]

    def state_along(self, time: Time, position: Pairs, legs: int) -> State:
        return self.remember(time, position, {}, legs)

    def remember(self, time: Time, position: Pairs, state: State, legs: int = 1) -> State:
        """The particle axis may hold several `legs` of each track, one leg of all tracks after another."""
        model = self.model
        velocity = super().velocity(time, position, state).values
        seen = torch.cat([self.latent(time, position).values, velocity / model.speed], dim=1)
        states: list[Any] = [state["decoder_hidden"].mT.flatten(0, 1) if "decoder_hidden" in state else None]
        for leg in seen.unflatten(2, (legs, -1)).permute(2, 0, 3, 1).flatten(1, 2).unbind():
            states.append(model.cell(leg, states[-1]))
        hidden = states[1]
        if legs > 1:
            hidden = torch.stack(states[1:]).unflatten(1, (len(seen), -1)).transpose(0, 1).flatten(0, 2)
        adjustment = self.max_adjustment * torch.tanh(model.head(hidden))
        gain, offset = adjustment.unflatten(0, (len(position), -1)).mT.contiguous().split([1, 2], dim=1)
        return {
            "decoder_gain": 1 + gain,
            "decoder_offset": model.speed * offset,
            "decoder_hidden": hidden.unflatten(0, (len(position), -1)).mT,
            "decoder_input": seen,
        }

    def features(self, state: State) -> Float[Tensor, "batch feature particle"]:
        latent, velocity = state["decoder_input"].tensor_split([-2], dim=1)
        speed = torch.log(velocity.square().sum(dim=1, keepdim=True) + 0.1) / 2
        return torch.cat([torch.tanh(latent), state["decoder_hidden"], speed], dim=1)

    def top_speed(self) -> float:
        return (1 + MAX_ADJUSTMENT) * super().top_speed() + float(self.model.speed)
