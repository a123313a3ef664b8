"""The refusal that every file reader raises."""


class FormatError(ValueError):
    """A file that cannot be read. The message is one line, and names the line at fault where there is one."""
