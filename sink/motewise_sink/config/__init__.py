"""What a site says about itself: its file, its secrets and its logins' rights."""

from motewise_sink.config.schema import (
    BrokerConfig,
    ChannelConfig,
    DeviceConfig,
    HomeAssistantConfig,
    LabelTopicConfig,
    LimitsConfig,
    Site,
    StoreConfig,
    WebConfig,
    ZoneConfig,
)

__all__ = [
    "BrokerConfig",
    "ChannelConfig",
    "DeviceConfig",
    "HomeAssistantConfig",
    "LabelTopicConfig",
    "LimitsConfig",
    "Site",
    "StoreConfig",
    "WebConfig",
    "ZoneConfig",
]
