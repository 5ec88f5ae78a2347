"""The error for a fault that the user can put right."""


class UserError(ValueError):
    """Bad input. The message names the cause and may quote a row, so it never goes to the partner."""


class SettingNeeded(UserError):
    """Faults in a file, of which a setting could cure one."""

    for_command: str | None = None  # The message with options in place of keyword arguments.
