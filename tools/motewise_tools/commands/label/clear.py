from pathlib import Path

from motewise_tools.daily.options import For, From, SiteOption, To, Zone


def command(
    start: From = None,
    end: To = None,
    length: For = None,
    zone: Zone = None,
    site: SiteOption = Path(),
) -> None:
    """Take the labels off a stretch. Undo brings them back."""
    from motewise_tools.daily.labelling import label_stretch, open_zone

    label_stretch(*open_zone(site, zone), None, start, end, length)
