"""The errors that sureflow raises on purpose. Each message is one line that names the cause."""


class SureflowError(Exception):
    """Base of every error that describes a problem with the input rather than a bug."""


class InputError(SureflowError, ValueError):
    """An array or option that cannot be used as given."""


class FileError(SureflowError, OSError):
    """A file that cannot be read, or a result that cannot be written."""
