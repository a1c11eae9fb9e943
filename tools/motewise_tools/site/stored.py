"""Reading what a site has stored."""

from motewise_sink.config import Site
from motewise_sink.store import Store, StoreReader


def history_of(site: Site) -> StoreReader:
    """Empty for a site whose sink has not run yet; looking makes no store."""
    return StoreReader(site.store.path) if site.store.path.exists() else Store()
