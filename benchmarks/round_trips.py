"""Count the database's round trips and commits on the wire, the same way for any client."""

import select
import socket
import threading
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

IDLE = b"Z\0\0\0\5I"  # ReadyForQuery, outside any transaction
ROLLED_BACK = b"ROLLBACK\0" + IDLE


class Traffic(NamedTuple):
    round_trips: int
    commits: int


class CountingProxy:
    """A round trip is the server answering a connection after it has been written to.

    A commit is any transaction that ends without a rollback, also one that only reads or is one statement.
    """

    def __init__(self, url):
        self.round_trips = self.commits = 0
        self._port = urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self._port}/", f":{self._listener.getsockname()[1]}/")
        threading.Thread(target=self._accept, daemon=True).start()

    def during(self, work):
        trips, commits = self.round_trips, self.commits
        work()
        return Traffic(self.round_trips - trips, self.commits - commits)

    def _accept(self):
        while True:
            threading.Thread(target=self._relay, args=self._listener.accept()[:1], daemon=True).start()

    def _relay(self, client):
        with client, socket.create_connection(("127.0.0.1", self._port)) as server, suppress(OSError):
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            asked = False
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(1 << 20)):
                    return
                self.round_trips += asked and source is server
                self.commits += data.count(IDLE) - data.count(ROLLED_BACK) if source is server else 0
                asked = source is client
                (server if asked else client).sendall(data)
