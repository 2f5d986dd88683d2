"""Write a mail in its reader's language.

It names people, rules and the workspace. It never quotes the card, a goal or a comment, which can hold records' values.
"""

import re
from email.charset import QP, Charset
from email.header import Header
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import formataddr, formatdate
from html import escape

from babel.dates import format_date, format_time

from countersign.messages import _, is_right_to_left, listed, translate
from countersign.notifications.outbox import Notice
from countersign.settings import settings

# Control characters, line breaks, and the marks that would turn the text around them.
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")

_UTF8 = Charset("utf-8")
_UTF8.body_encoding = QP  # so that the link can be read in the file

_PAGE = """<!doctype html>
<html lang="{language}" dir="{direction}">
<head><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{subject}</title></head>
<body>
<div dir="{direction}" style="font: 16px/1.6 system-ui, sans-serif; max-width: 36em; text-align: {side}">
{paragraphs}
<p><a href="{card_url}" style="font-weight: bold">{open_card}</a></p>
<p style="font-size: 13px">{footer}<br><a href="{choices_url}">{choose}</a></p>
</div>
</body>
</html>
"""


def sender() -> str:
    return formataddr(("Countersign", settings().mail_sender))


def compose(notice: Notice) -> Message:
    language, console = notice.reader.language, settings().console_url.rstrip("/")
    subject, *paragraphs = (translate(sentence, language) for sentence in _sentences(notice))
    footer = _(
        "This mail is from the workspace {workspace}. Opening the link approves nothing.",
        workspace=_plain(notice.reader.tenant.name),
    )
    parts = {
        "subject": subject,
        "open_card": translate(_("Open the card"), language),
        "card_url": f"{console}/#/inbox/{notice.card.id}",
        "footer": translate(footer, language),
        "choose": translate(_("Choose which mail you get"), language),
        "choices_url": f"{console}/#/notifications",
    }
    message = MIMEMultipart("alternative")
    message["From"], message["To"], message["Date"] = sender(), notice.address, formatdate(usegmt=True)
    # A name that looks like an encoded word is itself encoded, or the reader's program would decode it.
    plain = subject.isascii() and "=?" not in subject
    message["Subject"] = Header(subject, "us-ascii" if plain else "utf-8", header_name="Subject").encode()
    message["Content-Language"], message["Auto-Submitted"] = language, "auto-generated"
    for subtype, body in [
        ("plain", _text(language, paragraphs, parts)),
        ("html", _html(language, paragraphs, parts)),
    ]:
        message.attach(MIMEText(body, subtype, _UTF8))  # type: ignore[arg-type]  # it takes a Charset too
    return message


def _sentences(notice: Notice) -> list[str]:
    """Return the subject, and then each paragraph."""
    card, name = notice.card, _plain(notice.card.requested_by.name)
    asks = _(
        "{name} has asked for a change that needs your signature under: {rules}.",
        name=name,
        rules=listed(map(_plain, notice.rules)),
    )
    match notice.mail.event:
        case "raised":
            proposed = _("Your background task has proposed a change, and waits for your decision.")
            if card.proposer:
                proposed = _(
                    "{client} has proposed a change, and waits for your decision.",
                    client=_plain(card.proposer.name),
                )
            return [_("A card waits for your approval"), proposed, _deadline(notice)]
        case "asked":
            return [_("{name} asks for your signature", name=name), asks, _deadline(notice)]
        case "expiring" if notice.rules:
            return [_("A request from {name} is about to expire", name=name), asks, _deadline(notice)]
        case "expiring":
            waits = (
                _("It still lacks signatures.")
                if card.with_approvers
                else _("It still waits for your decision.")
            )
            return [_("Your card is about to expire"), waits, _deadline(notice)]
        case "approved":
            signers = listed(_plain(signature.by.name) for signature in card.signatures)
            signed = (
                _("Signed by: {people}.", people=signers) if signers else _("No rule holds it any longer.")
            )
            return [_("Your request was approved"), signed]
        case "declined":
            decliners = listed(
                _plain(signature.by.name) for signature in card.signatures if not signature.approved
            )
            return [_("Your request was declined"), _("{approver} declined this change.", approver=decliners)]
        case "stale":
            changed = _("What it was based on changed while it waited, so nothing on it ran.")
            return [_("Your request could not be applied"), changed]
        case "expired":
            return [
                _("Your card has expired"),
                _("The card expired before anyone decided. Nothing on it ran."),
            ]


def _deadline(notice: Notice) -> str:
    reader = notice.reader
    moment = notice.card.expires_at.astimezone(reader.zone)
    return _(
        "It expires on {date} at {time} ({time_zone}).",
        date=format_date(moment, "long", reader.language),
        time=format_time(moment, "short", reader.zone, reader.language),
        time_zone=reader.time_zone,
    )


def _plain(name: str) -> str:
    return _NOT_TEXT.sub(" ", name)


def _text(language: str, paragraphs: list[str], parts: dict[str, str]) -> str:
    """Plain text takes each line's direction from its first letter, which may be a name's. The mark overrules that."""
    mark = "\N{RIGHT-TO-LEFT MARK}" if is_right_to_left(language) else ""
    blocks = [
        *paragraphs,
        f"{parts['open_card']}:\n{parts['card_url']}",
        parts["footer"],
        f"{parts['choose']}:\n{parts['choices_url']}",
    ]
    return "\n".join(f"{mark}{block}\n" for block in blocks)


def _html(language: str, paragraphs: list[str], parts: dict[str, str]) -> str:
    direction, side = ("rtl", "right") if is_right_to_left(language) else ("ltr", "left")
    return _PAGE.format(
        language=language,
        direction=direction,
        side=side,
        paragraphs="\n".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs),
        **{key: escape(text) for key, text in parts.items()},
    )
