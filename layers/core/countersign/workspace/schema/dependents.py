"""Keep views whole when a column or option that they use goes away."""

from collections.abc import Collection

from countersign.messages import _
from countersign.workspace.drafts import Draft
from countersign.workspace.structure import Field, Ref, SavedFilter, Structure, View, every_filter


def views_using(structure: Structure, refs: Collection[Ref]) -> list[View]:
    return [view for view in structure.live(View) if not view.refs.isdisjoint(refs)]


def views_using_option(structure: Structure, field: Field, option_id: str) -> list[View]:
    return [
        view
        for view in structure.live(View)
        if any(_names(one, field, option_id) for one in every_filter(view.filters))
    ]


def forget(draft: Draft, refs: Collection[Ref], *, keep_shown: bool = False) -> None:
    """Take the columns out of every view, and say so on the card. `keep_shown` spares sorts and columns."""
    altered, nested = [], []
    for view in views_using(draft.structure, refs):
        if any(one.inner and _uses(one, refs) for one in view.filters):
            nested.append(view)
        kept = view.changed(
            filters=[one for one in view.filters if not _uses(one, refs)],
            sort=[one for one in view.sort if keep_shown or one.ref not in refs],
            columns=[ref for ref in view.columns if keep_shown or ref not in refs],
            **({"group_by": None, "type": "table"} if view.group_by in refs else {}),
        )
        if kept != view:
            altered.append(draft.save(kept))
    if altered:
        views = draft.listing(altered)
        draft.warn(_("These views stop using it, and may show more records: {views}.", views=views))
    warn_of_nested(draft, nested)


def warn_of_nested(draft: Draft, views: list[View]) -> None:
    """Without one of its filters, `some` or `none` would ask another question, so it is dropped whole."""
    if views:
        named = draft.listing(views)
        draft.warn(
            _(
                "These views lose a whole condition on linked records, with every filter in it: {views}.",
                views=named,
            )
        )


def replace_option(draft: Draft, field: Field, old_id: str, new_id: str) -> None:
    def replaced(one: SavedFilter) -> SavedFilter:
        if one.inner:
            return one.with_value([replaced(each) for each in one.inner])
        if not _names(one, field, old_id):
            return one
        if not isinstance(one.value, list):
            return one.with_value(new_id)
        ids = dict.fromkeys(new_id if option == old_id else option for option in one.value)
        return one.with_value(list(ids))

    for view in views_using_option(draft.structure, field, old_id):
        draft.save(view.changed(filters=[replaced(one) for one in view.filters]))


def _uses(one: SavedFilter, refs: Collection[Ref]) -> bool:
    return any(ref in refs for each in every_filter([one]) for ref in each.path)


def _names(one: SavedFilter, field: Field, option_id: str) -> bool:
    return one.path[-1] == field.key and option_id in (
        one.value if isinstance(one.value, list) else [one.value]
    )
