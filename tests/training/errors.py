"""A data set of given errors, in a module that spawned processes can import."""

import torch


class Errors(torch.utils.data.Dataset):
    def __init__(self, km):
        self.km = torch.tensor(km, dtype=torch.float32)

    def __len__(self):
        return len(self.km)

    def __getitems__(self, indices):
        return self.km[indices]


def as_scores(model, km):
    return {"loss": model(km[:, None])[:, 0] ** 2, "separation_km": km}
