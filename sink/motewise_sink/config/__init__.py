"""What a site says about itself: its file, its secrets and its logins' rights."""

from motewise_sink.config.schema import *  # noqa: F403 (the settings are the package's interface)
