"""Reading what a site has stored."""

from motewise_sink.config import Site
from motewise_sink.store import History, Store


def history_of(site: Site) -> History:
    """Empty for a site whose sink has not run yet; looking makes no store."""
    return History(site.store.path) if site.store.path.exists() else Store()
