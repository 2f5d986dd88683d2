import pytest

from .versions import RELEASES, install


@pytest.fixture(scope="session", params=RELEASES)
def release(request):
    return install(RELEASES[request.param])
