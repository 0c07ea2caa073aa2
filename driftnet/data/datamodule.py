"""The training and validation windows of a benchmark, as Lightning wants them."""

from collections.abc import Sequence
from typing import Any

import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader

from driftnet.data.benchmark import Benchmark
from driftnet.data.split import Parts
from driftnet.data.windows import Batch, Windows


class DriftData(LightningDataModule):
    def __init__(
        self, parts: Parts[Benchmark], predictors: Sequence[str], halo: int, batch_size: int, workers: int = 0
    ) -> None:
        super().__init__()
        self.train = Windows(parts.train, predictors, halo, joining=True)
        self.validation = Windows(parts.validation, predictors, halo)
        self.batch_size, self.workers = batch_size, workers

    def train_dataloader(self) -> DataLoader:
        return self._loader(self.train, shuffle=True)

    def val_dataloader(self) -> DataLoader:
        return self._loader(self.validation, shuffle=False)

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> Batch:
        return batch.to(device)

    def _loader(self, windows: Windows, shuffle: bool) -> DataLoader:
        return DataLoader(windows, self.batch_size, shuffle, num_workers=self.workers, collate_fn=_whole)


def _whole(batch: Any) -> Batch:
    """`Windows` builds each batch itself, since its windows must agree on a size."""
    return batch
