"""The errors that users see as a message, never as a traceback."""


class InputError(Exception):
    """Input was refused and nothing was written. Each fault says where, why and how to mend it."""

    def __init__(self, *faults: str) -> None:
        super().__init__("\n".join(faults))
        self.faults = faults


class LedgerError(Exception):
    """The database cannot be used just now: down, full or damaged. The step was undone whole."""
