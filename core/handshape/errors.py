"""The errors that bad input raises. Each has a one-line message that names the cause."""


class HandshapeError(Exception):
    """Input that cannot be used."""


class MediaError(HandshapeError):
    """A video, photo or camera that cannot be read or written."""


class WriteError(HandshapeError):
    """An output file that cannot be written, or must not be replaced."""


class DamagedVideoWarning(UserWarning):
    """Part of a video could not be decoded. The rest was used."""
