"""What the library raises or warns of when the cause lies in its input."""


class InputError(ValueError):
    """A mistake that the user can mend. The message names the cause and what to do."""


class InputWarning(UserWarning):
    """Part of the input could not be used as given."""
