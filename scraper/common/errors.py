"""Failures that a person can act on. Each message is one sentence with the cause and any remedy."""


class CensusError(Exception):
    """The work could not be done."""

    exit_code = 1


class UsageError(CensusError):
    """A flag, setting or override is wrong."""

    exit_code = 2


class BadInputError(CensusError):
    """One model's file is malformed. Other models are not affected."""


class NotALanguageModelError(CensusError):
    """The repository holds something other than a model that generates text."""


class EncoderDecoderError(NotALanguageModelError):
    """The config is a text generator's, but of a kind that only its card and weights can size."""


class LimitError(BadInputError):
    """One model's file is past a bound in `scraper.common.limits`."""


class FetchError(CensusError):
    """A request or a file read failed. It says nothing about the model, and may work next time."""

    def __init__(self, message: str, *, status: int | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code  # the Hub's X-Error-Code; a bare status may be a proxy's


class GatedError(FetchError):
    """The repository's files need an access grant that we lack."""


class NotFoundError(FetchError):
    """The repository or file is not there."""


class CertificateError(FetchError):
    """The server's certificate is not trusted. The message has the remedy."""


class OfflineError(FetchError):
    """The Hub can't be reached at all, and a person is waiting for the answer."""


class OutageError(FetchError):
    """The request was not made, because so many others have failed."""


class InvalidTokenError(CensusError):
    """The Hub rejects the token. Every model would look deleted, so the run must stop."""
