"""Loopback addresses stand in for Docker's bridge and for a container on it."""

import socket
import struct
import sys
from ipaddress import IPv4Address

import pytest

from countersign.errors import Invalid
from countersign.local.containers import ContainerAccess, check_address
from countersign.local.postgres import APPLICATION, DATABASE, OWNER, Postgres
from tests.support.clients import HTTP

BRIDGE, CONTAINER = "127.0.0.2", "127.0.0.3"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has all of 127.0.0.0/8")


def is_asked_for_a_password(postgres, role, host=BRIDGE):
    """libpq cannot choose the address that it calls from, so this sends the startup message itself."""
    port = int(postgres.url().rpartition(":")[2].partition("/")[0])
    startup = struct.pack("!I", 3 << 16) + f"user\0{role}\0database\0{DATABASE}\0\0".encode()
    with socket.create_connection((host, port), 10, source_address=(CONTAINER, 0)) as connection:
        connection.sendall(struct.pack("!I", len(startup) + 4) + startup)
        return struct.unpack("!cII", connection.recv(9, socket.MSG_WAITALL))[::2] == (b"R", 10)  # SASL


def test_the_database_is_open_to_containers_only_while_that_is_asked_for(tmp_path):
    opened = Postgres(tmp_path, durable=False, container_address=IPv4Address(BRIDGE))
    try:
        opened.start()
        admitted = [
            role for role in (APPLICATION, OWNER, "postgres") if is_asked_for_a_password(opened, role)
        ]
        assert admitted == [APPLICATION, OWNER]
    finally:
        opened.stop()

    closed = Postgres(tmp_path, durable=False)
    try:
        closed.start()
        assert not is_asked_for_a_password(closed, APPLICATION, "127.0.0.1")
        with pytest.raises(ConnectionRefusedError):
            is_asked_for_a_password(closed, APPLICATION)
    finally:
        closed.stop()


def test_containers_get_the_public_keys_and_no_sign_in(stack):
    access = ContainerAccess(IPv4Address(BRIDGE), stack.issuer)
    try:
        access.start()
        url = access.settings(stack.postgres, stack.gateway.http_url)["OIDC_JWKS_URL"]
        assert HTTP.get(url).json() == stack.issuer.jwks()
        assert HTTP.get(url.replace("/jwks.json", "/dev/users")).status_code == 404
    finally:
        access.stop()
    assert stack.container_settings is None


def test_the_address_of_every_interface_is_refused():
    with pytest.raises(Invalid, match="not a private address"):
        check_address(IPv4Address(0))
