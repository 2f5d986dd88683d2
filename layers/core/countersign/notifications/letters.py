"""The form that every mail has: plain text and HTML, in its reader's direction."""

import re
from dataclasses import dataclass
from email.charset import QP, Charset
from email.header import Header
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import formataddr, formatdate
from html import escape

from countersign.messages import is_right_to_left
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
{blocks}
<p><a href="{link[1]}" style="font-weight: bold">{link[0]}</a></p>
<p style="font-size: 13px">{footer}<br><a href="{opt_out[1]}">{opt_out[0]}</a></p>
</div>
</body>
</html>
"""


@dataclass(frozen=True)
class Content:
    """What a mail says, already in its reader's language. A link is its words and its address."""

    subject: str
    paragraphs: list[str]
    link: tuple[str, str]
    footer: str
    opt_out: tuple[str, str]
    table: tuple[str, str] | None = None  # as text, and as HTML that is already escaped


def sender() -> str:
    return formataddr(("Countersign", settings().mail_sender))


def plain(name: str) -> str:
    return _NOT_TEXT.sub(" ", name)


def compose(address: str, language: str, content: Content) -> Message:
    message, subject = MIMEMultipart("alternative"), content.subject
    message["From"], message["To"], message["Date"] = sender(), address, formatdate(usegmt=True)
    # A name that looks like an encoded word is itself encoded, or the reader's program would decode it.
    charset = "us-ascii" if subject.isascii() and "=?" not in subject else "utf-8"
    message["Subject"] = Header(subject, charset, header_name="Subject").encode()
    message["Content-Language"], message["Auto-Submitted"] = language, "auto-generated"
    for subtype, body in [("plain", _text(language, content)), ("html", _html(language, content))]:
        message.attach(MIMEText(body, subtype, _UTF8))  # type: ignore[arg-type]  # it takes a Charset too
    return message


def _text(language: str, content: Content) -> str:
    """Plain text takes each line's direction from its first letter, which may be a name's. The mark overrules that."""
    mark = "\N{RIGHT-TO-LEFT MARK}" if is_right_to_left(language) else ""
    table = [content.table[0].replace("\n", f"\n{mark}")] if content.table else []
    blocks = [
        *content.paragraphs,
        *table,
        ":\n".join(content.link),
        content.footer,
        ":\n".join(content.opt_out),
    ]
    return "\n".join(f"{mark}{block}\n" for block in blocks)


def _html(language: str, content: Content) -> str:
    direction, side = ("rtl", "right") if is_right_to_left(language) else ("ltr", "left")
    paragraphs = [f"<p>{escape(paragraph)}</p>" for paragraph in content.paragraphs]
    return _PAGE.format(
        language=language,
        direction=direction,
        side=side,
        subject=escape(content.subject),
        blocks="\n".join([*paragraphs, *(content.table or ())[1:]]),
        link=[*map(escape, content.link)],
        footer=escape(content.footer),
        opt_out=[*map(escape, content.opt_out)],
    )
