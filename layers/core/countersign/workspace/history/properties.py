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


def label(key: str) -> str:
    """Return the key as a message. In English it is the key itself."""
    return _LABELS.get(key, key)
