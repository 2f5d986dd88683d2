"""The check is a pure function, so no test of it connects anywhere."""

import pytest

from countersign.deliveries import addresses
from countersign.errors import Invalid

PUBLIC = ["93.184.215.14", "2606:2800:21f:cb07:6820:80da:af6b:8b2c"]
NOT_PUBLIC = """0.0.0.0 127.0.0.1 10.64.16.5 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 198.18.0.1 224.0.0.1
    255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: 2001::1"""


def code(check, *args, **options):
    try:
        check(*args, **options)
    except Invalid as problem:
        return problem.code
    return None


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_a_name_is_refused_if_any_of_its_addresses_is_not_public(address):
    assert code(addresses.require_public, PUBLIC) is None
    assert code(addresses.require_public, [*PUBLIC, address]) == "address_not_public"
    literal = f"https://[{address}]/" if ":" in address else f"https://{address}/"
    assert code(addresses.parse, literal, public_only=True) == "address_not_public"


@pytest.mark.parametrize(
    ("url", "deployed", "local"),
    [
        ("https://hooks.example/a?b=c", None, None),
        ("https://hooks.example:443/", None, None),
        ("https://مثال.example/", None, None),
        ("http://hooks.example/", "address_not_public", None),
        ("https://hooks.example:5432/", "address_not_public", None),
        *(
            (url, "invalid_url", "invalid_url")
            for url in [
                "",
                "hooks.example",
                "ftp://hooks.example/",
                "https:///a",
                "https://me:secret@hooks.example/",
                "https://hooks.example/#a",
                "https://hooks.example:99999/",
                "https://hooks..example/",
                "https://hooks.example/\r\nX: 1",
            ]
        ),
    ],
)
def test_a_url_is_judged_before_it_is_stored(url, deployed, local):
    assert [code(addresses.parse, url, public_only=only) for only in (True, False)] == [deployed, local]
