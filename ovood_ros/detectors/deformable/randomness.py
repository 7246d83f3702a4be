"""Random weights for tests, chosen so that a fault in any layer changes the output."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from ovood_ros.detectors.random_start import randomise, seeded


def random_model(
    model_class: Any, config: Any, run: Callable[[Any, Tensor], object] = lambda *_: None
) -> Any:
    """`run` takes a picture through the model's batch norms, if it has any."""
    with seeded():
        model = model_class(config)
        randomise(model, lambda pixels: run(model, pixels), {})
        # The library starts these at or near zero, which would hide a fault in their use.
        for name, tensor in model.named_parameters():
            if name.endswith(("sampling_offsets.bias", "bias_table")):
                tensor.normal_(0, 2)
            elif name.endswith(("vision_param", "text_param")):
                tensor.uniform_(0.5, 1)
    return model
