"""Checks a node's pins against its board, and its sensors against each other."""

from collections.abc import Iterable, Iterator
from itertools import combinations

from motewise_tools.flashing.profiles import Profile
from motewise_tools.flashing.sensor_tables import Sensor


def wiring_faults(sensors: list[Sensor], profile: Profile, sleeps: bool) -> Iterator[str]:
    for sensor in sensors:
        usable = [pin for pin in profile.pins if not _unfit(pin, sensor, profile)]
        for key, pin in sensor.pins.items():
            if why := _unfit(pin, sensor, profile):
                yield f"{sensor}: {key} = {pin} {why}; on an {profile.chip} use {_spans(usable)}"
        if len(set(sensor.pins.values())) < len(sensor.pins):
            yield f"{sensor}: sda and scl need a pin each"
    for first, second in combinations(sensors, 2):
        if clash := _clash(first, second):
            yield f"{first} and {second} {clash}"
    if sleeps:
        yield from _wake_faults([sensor for sensor in sensors if sensor.option("wake")], profile)


def _unfit(pin: int, sensor: Sensor, profile: Profile) -> str | None:
    bus = sensor.driver.bus
    for reason, pins in profile.reserved.items():
        if pin in pins:
            return reason
    if pin not in profile.pins:
        return "is not a pin of this chip"
    if bus == "adc" and pin not in profile.adc1:
        return "is on ADC2, which WiFi takes over" if pin in profile.adc2 else "has no ADC"
    if pin in profile.input_only and bus in ("i2c", "wire"):
        return "can only be read, and this sensor must drive it too"
    if pin in profile.glitchy and bus == "input":
        return "sees false pulses while WiFi or the ADC is on"
    if pin in profile.input_only and sensor.option("pull"):
        return "has no pull resistor (set pull = false if the part needs none or you fit one)"
    if pin in profile.boot and bus == "input":
        return "stops the board from starting while it is low"
    return None


def _clash(first: Sensor, second: Sensor) -> str | None:
    if same := [name for name in first.channels if name in second.channels]:
        return f"both give the channel {same[0]}; give each a name of its own"
    shared = set(first.pins.values()) & set(second.pins.values())
    if not shared:
        return None
    if first.driver.bus == second.driver.bus == "i2c":
        if first.pins != second.pins:
            return f"share pin {min(shared)}, so they must have the same sda and the same scl"
        if both := _addresses(first) & _addresses(second):
            return (
                f"could both answer at {min(both):#x}; give each an address of its own, "
                "or move one to other pins"
            )
        return None
    if first.spec["driver"] == second.spec["driver"] == "ds18b20":
        if len({first.option("address"), second.option("address")} - {""}) == 2:
            return None
        return "share a pin, so each needs its own address; `motewise doctor` lists them"
    return f"both use pin {min(shared)}; move one"


def _addresses(sensor: Sensor) -> set[int]:
    return {sensor.spec["address"]} if "address" in sensor.spec else set(sensor.driver.addresses)


def _wake_faults(waking: list[Sensor], profile: Profile) -> Iterator[str]:
    mend = "set wake = false to read it at samples only"
    for sensor in waking[:1]:
        if not profile.wake:
            yield f"{sensor}: no pin can wake an {profile.chip} in battery mode; {mend}"
        elif sensor.spec["pin"] not in profile.wake:
            yield f"{sensor}: only pins {_spans(profile.wake)} can wake the node; move it or {mend}"
        elif sensor.option("pull") and not profile.pulls_in_sleep:
            yield (
                f"{sensor}: an {profile.chip} drops its pull resistors in deep sleep, so the pin "
                "would wake it at random; set pull = false, and fit a resistor to a switch"
            )
    for sensor in waking[1:]:
        yield f"{sensor}: one input can wake a node in battery mode, and {waking[0]} does; {mend}"


def _spans(pins: Iterable[int]) -> str:
    """Such as "2, 4-5, 13-19"."""
    known = set(pins)
    firsts = sorted(pin for pin in known if pin - 1 not in known)
    lasts = sorted(pin for pin in known if pin + 1 not in known)
    return ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True))
