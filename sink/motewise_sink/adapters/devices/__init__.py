"""Other makers' MQTT devices as sources. docs/devices.md has the rules."""
