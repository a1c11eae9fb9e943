"""What a zone gives: an answer for each tick, and an outcome for each training.

It imports nothing heavy, as the store and the command line read these too.
"""

from typing import NamedTuple

from msgspec import Struct, structs


class Repair(NamedTuple):
    source: str
    channel: str
    kind: str  # "filled" or "outlier"
    value: float | None


class Answer(
    Struct, gc=False, omit_defaults=True, rename={"classes": "set", "proba": "p", "mass": "m"}
):
    """Encoded as JSON, it is the message that a sink publishes and stores."""

    v: int
    t: int  # the start of the tick, in Unix milliseconds
    best: str | None  # None while there is no evidence
    classes: tuple[str, ...]  # the set, likeliest first
    proba: dict[str, float]
    mass: dict[str, float]
    ignorance: float
    conflict: float
    reason: str
    dead: tuple[str, ...]
    dissenting: tuple[str, ...]
    lying: tuple[str, ...]
    repairs: list[Repair]
    rescaled: tuple[tuple[str, str], ...] = ()  # the source and name of each such channel

    @property
    def at(self) -> float:
        return self.t / 1000

    def rounded(self, digits: int) -> "Answer":
        return structs.replace(
            self,
            proba={name: round(value, digits) for name, value in self.proba.items()},
            mass={name: round(value, digits) for name, value in self.mass.items()},
            ignorance=round(self.ignorance, digits),
            conflict=round(self.conflict, digits),
        )


class Prompt(NamedTuple):
    """The answer that the present tick would get if nothing more came. Its `t` is the present."""

    answer: Answer
    onset: bool  # something that has just begun, such as motion, speaks for its best class


class Keep(Struct, tag=True, frozen=True):
    note: str


class Withdraw(Struct, tag=True, frozen=True):
    note: str


class ModelFigures(Struct, frozen=True):
    """What a set of models learned from, and how it did on held-out blocks of that time."""

    hit_rate: float
    commonest_hit_rate: float  # of always answering the commonest class
    set_size: float
    labelled_s: float
    stretches: int
    classes: tuple[str, ...]


class Replace(Struct, tag=True, frozen=True):
    note: str
    models: bytes
    figures: ModelFigures | None = None


# What becomes of the models in use. Its `note` tells the user why.
Outcome = Keep | Withdraw | Replace
