"""A workspace's account: its name, status and regional conventions."""

from functools import cache
from typing import Annotated, Literal, get_args
from uuid import UUID, uuid5
from zoneinfo import available_timezones

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

from countersign.db import Tx
from countersign.errors import NotFound
from countersign.identity import roles
from countersign.messages import Language, _

_NAMESPACE = UUID("5f0c1a52-9d3e-4b7a-8c61-2e7d4a90b3f8")  # stored ids depend on this value

Status = Literal["active", "suspended"]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


_time_zones = cache(available_timezones)  # it reads every zone's file


def _known_time_zone(name: str) -> str:
    if name not in _time_zones():
        raise ValueError(_("not an IANA time zone such as Asia/Riyadh"))
    return name


def _known_region(code: str) -> str:
    import phonenumbers

    if code.upper() not in phonenumbers.SUPPORTED_REGIONS:
        raise ValueError(_("not a two-letter region code such as SA"))
    return code.upper()


def _known_currency(code: str) -> str:
    from babel.numbers import is_currency

    if not is_currency(code.upper()):
        raise ValueError(_("not an ISO 4217 currency code such as SAR"))
    return code.upper()


TimeZone = Annotated[str, AfterValidator(_known_time_zone)]
Region = Annotated[str, AfterValidator(_known_region)]
Currency = Annotated[str, AfterValidator(_known_currency)]
DisplayName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Tenant(BaseModel, frozen=True):
    id: UUID
    external_id: str
    name: str
    status: Status
    region: str
    time_zone: str
    currency: str
    week_start: Weekday
    language: Language


class TenantChanges(BaseModel):
    """A change to a workspace.

    What is left out stays as it is. A new workspace takes its currency and week from its region.
    """

    model_config = ConfigDict(extra="forbid")

    name: DisplayName | None = None
    region: Region | None = None
    time_zone: TimeZone | None = None
    currency: Currency | None = None
    week_start: Weekday | None = None
    language: Language | None = None


def tenant_id(external_id: str) -> UUID:
    return uuid5(_NAMESPACE, external_id)


def create(tx: Tx, external_id: str, region: str) -> bool:
    """Create the workspace with its built-in roles, unless it exists. Returns whether it is new."""
    from babel.numbers import get_territory_currencies

    created = tx.row(
        """INSERT INTO platform.tenant (id, external_id, name, region, time_zone, currency, week_start, language)
        VALUES (%(id)s, %(external_id)s, %(external_id)s, %(region)s, 'UTC', %(currency)s, %(week_start)s, 'en')
        ON CONFLICT DO NOTHING RETURNING id""",
        id=tx.tenant_id,
        external_id=external_id,
        region=region,
        currency=next(iter(get_territory_currencies(region)), "USD"),
        week_start=_week_start(region),
    )
    if created:
        for role in roles.BUILT_IN:
            roles.save(tx, role)
    return created is not None


def update(tx: Tx, changes: TenantChanges, status: Status | None = None) -> Tenant:
    tx.defer(
        """UPDATE platform.tenant
        SET name = coalesce(%(name)s, name), region = coalesce(%(region)s, region),
            time_zone = coalesce(%(time_zone)s, time_zone), currency = coalesce(%(currency)s, currency),
            week_start = coalesce(%(week_start)s, week_start), language = coalesce(%(language)s, language),
            status = coalesce(%(status)s, status)""",
        **changes.model_dump(exclude={"status"}),
        status=status,
    )
    return load(tx)


def load(tx: Tx) -> Tenant:
    row = tx.row("SELECT * FROM platform.tenant")
    if row is None:
        raise NotFound("workspace_not_found", _("There is no such workspace."))
    return Tenant(**row)


def _week_start(region: str) -> str:
    from babel import Locale, UnknownLocaleError

    try:
        return str(get_args(Weekday)[Locale.parse(f"und_{region}").first_week_day])
    except UnknownLocaleError:
        return "monday"
