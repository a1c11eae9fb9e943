"""Says in words why a zone gave its answer."""

from functools import lru_cache
from typing import NamedTuple

MAX_NAMES = 8

Names = tuple[str, ...]


class Grounds(NamedTuple):
    chosen: Names  # empty when there was no evidence
    backers: Names
    live: Names
    dead: Names
    dissenting: Names
    lying: Names
    rescaled: Names  # each a source and a channel
    scarce: Names  # classes with few labels
    unfamiliar: bool
    skilful: bool
    trained: bool
    hinted: Names = ()  # the hints that speak for the best class
    overruled: Names = ()


@lru_cache(maxsize=4096)
def explain(grounds: Grounds) -> str:
    groups = {
        "against the hint": grounds.overruled,
        "no readings from": grounds.dead,  # the fault may be the broker's
        "dissenting": grounds.dissenting,
        "ignored as lying": grounds.lying,
        "ignored, as its unit or scale seems to have changed": grounds.rescaled,
    }
    parts = [_support(grounds), *_doubts(grounds)]
    parts += [f"{title}: {_listed(names)}" for title, names in groups.items() if names]
    return "; ".join(parts)


def _support(grounds: Grounds) -> str:
    chosen, live = _listed(grounds.chosen, "or"), grounds.live
    if grounds.hinted:
        backed = f", and backed by {_listed(grounds.backers)}" if grounds.backers else ""
        return f"{chosen}, as hinted by {_listed(grounds.hinted)}{backed}"
    if not live:
        return "no source is reporting"
    if not chosen and grounds.rescaled:
        return "no reading can be used"
    if not chosen and not grounds.trained:  # true too while labels wait for their training
        return "not learned yet: it answers once it has been trained on labels of two classes"
    if not chosen:
        return f"not learned yet: label some stretches while {_listed(live)} can be heard"
    if grounds.backers:
        return f"{chosen}, backed by {_listed(grounds.backers)}"
    trusted = tuple(name for name in live if name not in grounds.lying)
    return f"{chosen}, from the readings of {_listed(trusted)}"


def _doubts(grounds: Grounds) -> list[str]:
    wide = len(grounds.chosen) > 1
    scarce = tuple(name for name in grounds.chosen if name in grounds.scarce)
    doubts = {
        "the readings are unlike the labelled times": wide and grounds.unfamiliar,
        f"few labels of {_listed(scarce)}": wide and scarce,
        "no better yet than always answering the commonest class": (
            grounds.chosen and not grounds.skilful
        ),
    }
    return [words for words, holds in doubts.items() if holds]


def _listed(names: Names, joint: str = "and") -> str:
    if len(names) > MAX_NAMES:
        names = (*names[: MAX_NAMES - 1], f"{len(names) - MAX_NAMES + 1} more")
    return f" {joint} ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
