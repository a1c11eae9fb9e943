from pathlib import Path

from motewise_tools.daily.options import Class, For, SiteOption, Zone


def command(name: Class, length: For = None, zone: Zone = None, site: SiteOption = Path()) -> None:
    """It is CLASS from now on, for the zone's label_s unless --for says otherwise."""
    from motewise_sink.commands import LabelNow
    from motewise_tools.daily.labelling import carry_out, open_zone
    from motewise_tools.daily.typed_times import length_s

    carry_out(*open_zone(site, zone), LabelNow(name, None if length is None else length_s(length)))
