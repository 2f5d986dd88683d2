"""An archive holds everything, and a restore decides who may see it, so both need every right that bears on that."""

from countersign.errors import Forbidden
from countersign.identity.callers import Caller
from countersign.identity.roles import Role
from countersign.messages import _
from countersign.workspace.rights import reads_everything


def allow(role: Role) -> bool:
    manages = {"workspace.manage", "member.manage"} <= set(role.permissions)
    return manages and role.export and reads_everything(role)


def require(caller: Caller) -> None:
    if not allow(caller.role):
        raise Forbidden(
            "forbidden",
            _(
                "Archives need a role that reads every record and field, may export, and manages the workspace "
                "and its members."
            ),
        )
