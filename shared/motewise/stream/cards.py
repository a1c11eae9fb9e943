"""How answers fared against labels. The store keeps the cards of imports, by these names."""

from msgspec import Struct


class Score(Struct):
    name: str
    hit_rate: float
    flips_a_day: float | None


class Band(Struct):
    """Answers of about one confidence."""

    claimed: float
    hit_rate: float
    ticks: int


class Card(Struct):
    start: float  # of the time scored
    end: float
    ticks: int
    stretches: int
    scores: list[Score]  # Motewise, then the simple rules
    set_hit_rate: float
    set_size: float
    calibration: list[Band]
    by_class: dict[str, float]  # the hit rate of each that was scored
