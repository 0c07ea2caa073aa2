import pytest
import torch

from driftnet.models.mlp import MLP
from tests.oceans import tensor_field


@pytest.mark.parametrize(("particles", "depth"), [(1, 4), (16, 1), (1003, 4)])
def test_a_forecast_gets_the_velocities_that_training_would(particles, depth):
    torch.manual_seed(particles)
    model = MLP(["ssc", "wind"], depth=depth, meridian=0.0)
    for _ in range(3):
        model(1 + 2 * torch.randn(64, 6))
    fields = {name: tensor_field(torch.randn(1, 2, 8, 8)) for name in model.predictors}
    position, weights = torch.rand(1, 2, particles), set(model.eval().state_dict())
    expected = model.flow(fields).velocity(0.0, position, {}).values
    with torch.inference_mode():
        found = model.flow(fields).velocity(0.0, position, {}).values
    assert expected.requires_grad and set(model.state_dict()) == weights
    torch.testing.assert_close(found, expected.detach())
