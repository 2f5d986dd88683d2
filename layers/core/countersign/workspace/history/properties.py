"""What people call the keys of an entity's or a record's state, when the history or an undo mentions one."""

from countersign.messages import _

_LABELS = {
    str(label): label
    for label in (
        _("active"),
        _("approver_id"),
        _("autonomy_mode"),
        _("calls"),
        _("cardinality"),
        _("chart"),
        _("columns"),
        _("condition"),
        _("cron"),
        _("currency"),
        _("default"),
        _("description"),
        _("formula"),
        _("inverse_required"),
        _("max"),
        _("min"),
        _("required_when"),
        _("rollup"),
        _("event"),
        _("filters"),
        _("goal"),
        _("group_by"),
        _("inverse_name"),
        _("layout"),
        _("mailing"),
        _("match"),
        _("max_cost_cents"),
        _("max_steps"),
        _("name"),
        _("object_id"),
        _("options"),
        _("owner"),
        _("owner_id"),
        _("passes_access"),
        _("paused_reason"),
        _("required"),
        _("sort"),
        _("target_id"),
        _("time_zone"),
        _("type"),
        _("unique"),
    )
}

# For the keys that are not plain English themselves.
_WORDS = {
    "approver_id": _("approver"),
    "autonomy_mode": _("autonomy"),
    "calls": _("what it does"),
    "cardinality": _("kind of relation"),
    "cron": _("schedule"),
    "group_by": _("grouping"),
    "inverse_name": _("inverse name"),
    "inverse_required": _("required at the other end"),
    "match": _("conditions to meet"),
    "max": _("maximum"),
    "max_cost_cents": _("highest cost, in cents"),
    "max_steps": _("most steps"),
    "min": _("minimum"),
    "object_id": _("object"),
    "owner_id": _("owner"),
    "passes_access": _("passing of access"),
    "paused_reason": _("reason for the pause"),
    "required_when": _("required when"),
    "target_id": _("object that it writes to"),
    "time_zone": _("time zone"),
}


def in_words(key: str) -> str:
    """Return what a person calls the key."""
    return _WORDS.get(key) or label(key)


def label(key: str) -> str:
    """Return the key as a message. In English it is the key itself."""
    return _LABELS.get(key, key)
