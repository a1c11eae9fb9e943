"""Tell what state a room, machine or field is in from cheap sensors that keep failing."""
