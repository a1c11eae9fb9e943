"""Says in words why a zone gave its answer."""

from functools import lru_cache

MAX_NAMES = 8

Names = tuple[str, ...]


@lru_cache(maxsize=4096)
def explain(
    chosen: Names, backers: Names, live: Names, dead: Names, dissenting: Names, lying: Names
) -> str:
    """`chosen` is empty when there was no evidence."""
    if not live:
        parts = ["no source is reporting"]
    elif not chosen:
        parts = [f"not learned yet: label some stretches while {_listed(live)} can be heard"]
    elif backers:
        parts = [f"{_listed(chosen, 'or')}, backed by {_listed(backers)}"]
    else:
        trusted = tuple(name for name in live if name not in lying)
        parts = [f"{_listed(chosen, 'or')}, from the readings of {_listed(trusted)}"]
    groups = {"dead": dead, "dissenting": dissenting, "ignored as lying": lying}
    parts += [f"{title}: {_listed(names)}" for title, names in groups.items() if names]
    return "; ".join(parts)


def _listed(names: Names, joint: str = "and") -> str:
    if len(names) > MAX_NAMES:
        names = (*names[: MAX_NAMES - 1], f"{len(names) - MAX_NAMES + 1} more")
    return f" {joint} ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
