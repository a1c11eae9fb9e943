"""Zones as Home Assistant entities, by MQTT discovery. See docs/home-assistant.md."""
