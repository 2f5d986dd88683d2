"""The certificates that the database's own is verified against. Amazon publishes those of RDS for each Region."""

from functools import cache
from tempfile import NamedTemporaryFile
from urllib.request import urlopen  # noqa: TID251 (httpx2 would add 75 ms to every cold start)

from countersign.errors import Unavailable
from countersign.messages import _

FETCH_SECONDS = 5


@cache
def fetch(url: str) -> str:
    """Returns a file's path, which is all that libpq takes."""
    try:
        with urlopen(url, timeout=FETCH_SECONDS) as response:
            bundle = response.read()
    except OSError as error:
        message = _(
            "The database's root certificates could not be fetched from {url}: {cause}",
            url=url,
            cause=str(error),
        )
        raise Unavailable("database_unavailable", message) from None
    with NamedTemporaryFile(suffix=".pem", delete=False) as file:
        file.write(bundle)
    return file.name
