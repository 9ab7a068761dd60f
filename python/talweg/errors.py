"""What talweg raises. A message says what is wrong, where, and what to do."""


class TalwegError(Exception):
    """The base of all the others."""


class UsageError(TalwegError, ValueError):
    """An option is unknown, out of range, or at odds with another."""


class DataError(TalwegError, ValueError):
    """A text or a record cannot be used."""


class ModelError(TalwegError):
    """A model file is damaged, or of a kind that cannot do what was asked."""


class FileError(TalwegError, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or folder does not exist."""


class RunError(TalwegError, RuntimeError):
    """The run failed, as when training diverges."""
