"""What a gateway lends to its parts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from motewise_sink.config import Site
from motewise_sink.gateway.deliveries import Deliveries
from motewise_sink.gateway.presence import Link
from motewise_sink.messages import Message
from motewise_sink.store import Store


@dataclass(frozen=True)
class Ports:
    """The state behind these stays the gateway's."""

    site: Site
    store: Store
    publish: Callable[[Message], None]
    count: Callable[[str], None]  # one of `status.COUNTERS`
    clock_is_set: Callable[[], bool]
    deliveries: Deliveries
    zone_in_training: Callable[[], str | None]  # they take turns
    lost_links: set[Link] = field(default_factory=set)

    @cached_property
    def homes(self) -> dict[str, str]:
        return self.site.homes()
