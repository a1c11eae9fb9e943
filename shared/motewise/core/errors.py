"""The one error that is shown to people as it is."""


class InputError(ValueError):
    """Bad input from a user or a peer. The message names the cause and the mend."""
