"""Errors whose text is meant for the user: each names the input and the fix."""


class CosegError(Exception):
    """The job could not be done."""

    with_keywords = ""  # set as the error leaves a function of the Python interface

    @property
    def with_flags(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return self.with_keywords or self.with_flags


class UsageError(CosegError, ValueError):
    """An argument or option is wrong."""


class InputError(CosegError):
    """One input cannot be read; the others can go on."""
