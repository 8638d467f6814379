"""The two ways in which work stops early."""


class HistofitError(Exception):
    """A failure that the user can mend. The message says how."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
