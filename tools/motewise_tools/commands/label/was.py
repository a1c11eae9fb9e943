from pathlib import Path

from motewise_tools.daily.options import Class, For, From, SiteOption, To, Zone


def command(
    name: Class,
    start: From = None,
    end: To = None,
    length: For = None,
    zone: Zone = None,
    site: SiteOption = Path(),
) -> None:
    """It was CLASS from then to then, in local time."""
    from motewise_tools.daily.labelling import label_stretch, open_zone

    label_stretch(*open_zone(site, zone), name, start, end, length)
