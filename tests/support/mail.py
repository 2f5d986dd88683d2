"""The mail that the stack has written to its folder."""

import re
from email import message_from_bytes, policy


def parsed(content):
    return message_from_bytes(content, policy=policy.default)


def mails(stack, address):
    """Oldest first."""
    found = (parsed(file.read_bytes()) for file in sorted(stack.mailbox.folder.glob("*.eml")))
    return [mail for mail in found if mail["To"] == address]


def body(mail, subtype="plain"):
    return mail.get_body([subtype]).get_content()


def link(mail):
    return re.search(r"http\S+/#/inbox/\S+", body(mail))[0]
