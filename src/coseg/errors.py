"""Errors whose text is meant for the user: each names the input and the fix."""


class CosegError(Exception):
    """The job could not be done."""


class UsageError(CosegError, ValueError):
    """An argument or option is wrong."""


class InputError(CosegError):
    """One input cannot be read; the others can go on."""
