"""What a site says about a zone and its sources. Times are in seconds."""

from dataclasses import dataclass

RULES = ("learned", "vote", "dempster", "conjunctive", "disjunctive", "yager", "cautious", "credal")


@dataclass(frozen=True)
class ZoneSettings:
    classes: tuple[str, ...] = ()  # labels may add more
    tick_s: float = 30.0
    wait_s: float = 5.0  # how long after its end a tick waits for late data
    risk: float = 0.05  # how often a set may miss the truth
    rule: str = "learned"
    predictor: str = "auto"
    retrain_s: float = 600.0  # the mean time between trainings that add only a few labels


@dataclass(frozen=True)
class Source:
    name: str
    period_s: float | None = None  # measured when not given
    hold_s: float | None = None  # how long a reading stands; 1.5 periods when not given
    relay: bool = False  # a lower sink, whose readings are its mass on each class
