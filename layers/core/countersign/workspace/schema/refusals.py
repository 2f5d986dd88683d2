"""A refusal that comes after the work was tried, and so knows what the write would have done."""

from typing import Any

from countersign.errors import Invalid
from countersign.workspace.drafts import Draft


class PreviewedRefusal(Invalid):
    """A write or a proposal fails with it. A dry run answers with its preview instead."""

    def __init__(self, code: str, message: str, draft: Draft, **details: Any) -> None:
        super().__init__(code, message, **details)
        self.label = draft.label
        self.preview = draft.preview
