"""The one error that users' input raises."""


class InputError(Exception):
    """Input was refused and nothing was written. Each fault says where, why and how to mend it."""

    def __init__(self, *faults: str) -> None:
        super().__init__("\n".join(faults))
        self.faults = faults
