from pathlib import Path

from motewise_tools.daily.options import SiteOption, Zone


def command(zone: Zone = None, site: SiteOption = Path()) -> None:
    """List the models that rollback can go to, newest first."""
    from motewise_tools.daily.labelling import open_zone
    from motewise_tools.daily.stored import history_of
    from motewise_tools.daily.typed_times import shown

    config, zone = open_zone(site, zone)
    with history_of(config) as history:
        models = history.models(zone)
    for model in models:
        print(f"{model.version:>4}  {shown(model.made):<19}  {model.note}", end="")
        print("  (in use)" if model.active else "")
    if not models:
        print(f"{zone} has no model yet")
