"""Writes a site, and adds to one. Nothing that is there already is replaced."""
