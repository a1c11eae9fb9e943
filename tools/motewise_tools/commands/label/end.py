from pathlib import Path

from motewise_tools.daily.options import SiteOption, Zone


def command(zone: Zone = None, site: SiteOption = Path()) -> None:
    """End the label that is running."""
    from motewise_sink.commands import LabelNow
    from motewise_tools.daily.labelling import carry_out, open_zone

    carry_out(*open_zone(site, zone), LabelNow(None))
