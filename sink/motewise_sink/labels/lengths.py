"""Lengths of labelled time, in words."""


def spoken_length(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60) if seconds < 600 else (round(seconds / 60), 0)
    parts = zip((*divmod(minutes, 60), rest), ("h", "min", "s"), strict=True)
    return " ".join(f"{count:,} {unit}" for count, unit in parts if count) or "under 1 s"
