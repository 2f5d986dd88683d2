"""API keys and proposals, as an outside client uses them."""

from tests.support.clients import Person


def with_key(person, access="propose", name="Nightly sync", **fields):
    """A client that holds a new key of the person's."""
    issued = person.post("/api-keys", name=name, access=access, **fields)
    client = Person(person.http_url, person.ws_url, issued["key"])
    client.key_id = issued["id"]
    return client


def propose(client, *calls, **fields):
    return client.post(
        "/proposals", calls=[{"tool": call.name, "args": call.arguments} for call in calls], **fields
    )


def outcome(client, turn):
    return client.get(f"/proposals/{turn['task_id']}")
