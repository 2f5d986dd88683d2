from email.message import EmailMessage
from email.policy import SMTP

from botocore.exceptions import ClientError
from pydantic import BaseModel, Field

from countersign import aws
from countersign.agent.tooling import Changed, delivery, write_tool
from countersign.errors import Invalid, Throttled
from countersign.settings import settings
from countersign.workspace import lookup
from countersign.workspace.drafts import Draft
from countersign.workspace.names import Arguments


class Email(BaseModel):
    to: str
    subject: str
    body: str


@delivery(honours_key=False)  # SES cannot recognise a repeat
def send_through_ses(email: Email, key: str) -> None:
    message = EmailMessage(SMTP)
    message["From"], message["To"], message["Subject"] = settings().mail_sender, email.to, email.subject
    message.set_content(email.body, cte="base64")
    try:
        aws.client("sesv2").send_email(
            FromEmailAddress=settings().mail_sender,
            Destination={"ToAddresses": [email.to]},
            Content={"Raw": {"Data": message.as_bytes()}},
        )
    except ClientError as error:
        status, code = error.response["ResponseMetadata"]["HTTPStatusCode"], error.response["Error"]["Code"]
        if status >= 500:
            raise  # it may have been sent
        refusal = Throttled if status == 429 else Invalid
        raise refusal("email_refused", f"SES refused it: {code}.").in_arabic(f"رفضته SES: {code}.") from None


class SendEmail(Arguments):
    object: str
    record: str
    subject: str = Field(max_length=200, pattern=r"^[^\p{Cc}\p{Zl}\p{Zp}]+$")
    body: str


@write_tool("create", needs="update", sends=send_through_ses)
def send_email(draft: Draft, args: SendEmail) -> Changed:
    """Send an email to the address in a record's Email field."""
    obj = draft.object(args.object)
    record = lookup.target(draft, obj, args.record)
    draft.require("update", obj, record.owner_id)
    address = record.data.get(draft.field(obj, "Email").key)
    if address is None:
        raise Invalid("required_value", "The record has no Email.").in_arabic("ليس للسجل بريد إلكتروني.")
    name = lookup.label(draft, obj, record)
    draft.describe(obj, f"Email {name}", f"إرسال بريد إلى {name}")
    draft.send(Email(to=address, subject=args.subject, body=args.body))
    return Changed(change=draft.change)
