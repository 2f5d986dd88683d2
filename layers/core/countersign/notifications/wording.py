"""Write a mail in its reader's language.

It names people, rules and the workspace. It never quotes the card, a goal or a comment, which can hold records' values.
"""

from email.message import Message

from babel.dates import format_date, format_time

from countersign.messages import _, listed, translate
from countersign.notifications import letters
from countersign.notifications.letters import plain
from countersign.notifications.outbox import Notice
from countersign.settings import settings


def compose(notice: Notice) -> Message:
    language, console = notice.reader.language, settings().console_url.rstrip("/")
    subject, *paragraphs = (translate(sentence, language) for sentence in _sentences(notice))
    footer = _(
        "This mail is from the workspace {workspace}. Opening the link approves nothing.",
        workspace=plain(notice.reader.tenant.name),
    )
    content = letters.Content(
        subject=subject,
        paragraphs=paragraphs,
        link=(translate(_("Open the card"), language), f"{console}/#/inbox/{notice.card.id}"),
        footer=translate(footer, language),
        opt_out=(translate(_("Choose which mail you get"), language), f"{console}/#/notifications"),
    )
    return letters.compose(notice.address, language, content)


def _sentences(notice: Notice) -> list[str]:
    """Return the subject, and then each paragraph."""
    card, name = notice.card, plain(notice.card.requested_by.name)
    asks = _(
        "{name} has asked for a change that needs your signature under: {rules}.",
        name=name,
        rules=listed(map(plain, notice.rules)),
    )
    match notice.mail.event:
        case "raised":
            proposed = _("Your background task has proposed a change, and waits for your decision.")
            if card.proposer:
                proposed = _(
                    "{client} has proposed a change, and waits for your decision.",
                    client=plain(card.proposer.name),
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
            signers = listed(plain(signature.by.name) for signature in card.signatures)
            signed = (
                _("Signed by: {people}.", people=signers) if signers else _("No rule holds it any longer.")
            )
            return [_("Your request was approved"), signed]
        case "declined":
            decliners = listed(
                plain(signature.by.name) for signature in card.signatures if not signature.approved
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
