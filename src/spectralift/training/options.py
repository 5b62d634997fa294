"""The options of a network's recipe."""

from dataclasses import dataclass, field
from typing import Any

from spectralift.errors import InputError
from spectralift.training.recipe import check_choice

_CHOICES = {
    "frame": ("physical", "min-max"),
    "optimiser": ("adam", "soap"),
    "precision": ("auto", "float32", "mixed"),
}


@dataclass(frozen=True)
class NetworkOptions:
    """docs/training.md explains each."""

    # The network
    network: str = "unet"
    body: dict[str, Any] = field(default_factory=dict)
    frame: str = "physical"
    # The budget: training stops at whichever comes first, and zero is no limit.
    steps: int = 10_000
    minutes: float = 0.0
    validate_every: int = 2000
    # The optimiser
    optimiser: str = "adam"
    learning_rate: float = 2e-3
    final_learning_rate: float = 1e-6
    warm_up: float = 0.02
    weight_decay: float = 0.0
    gradient_limit: float = 1.0
    averaging: float = 0.0
    precision: str = "auto"
    # The loss
    relative_loss: float = 1.0
    relative_floor: float = 0.01
    absolute_loss: float = 0.0
    squared_loss: float = 0.0
    distance_loss: float = 0.0
    # The crops
    batch: int = 16
    crop: int = 48
    scales: tuple[int, ...] = (1,)
    loaders: int = 0
    gain: float = 0.0
    tilt: float = 0.0
    shift: float = 0.0
    glaze: float = 0.0
    blend: float = 0.0
    repaint: float = 0.0
    own_photos: float = 0.0
    other_cameras: float = 0.0
    phone: float = 0.0
    eight_bit: float = 0.0
    slack: bool = False

    def __post_init__(self) -> None:
        if not self.steps and not self.minutes:
            raise InputError("A network's recipe needs a budget of steps or minutes.")
        for name, choices in _CHOICES.items():
            check_choice(name, getattr(self, name), choices)
        sizes = (self.batch, self.crop, self.validate_every, *self.scales)
        if not self.scales or not all(isinstance(size, int) and size > 0 for size in sizes):
            raise InputError("A recipe's batch, crop, validate_every and scales are whole numbers above zero.")
