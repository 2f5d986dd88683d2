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
        if any(_names(saved, field, option_id) for saved in every_filter(view.filters))
    ]


def forget(draft: Draft, refs: Collection[Ref], *, keep_shown: bool = False) -> None:
    """Take the columns out of every view, and say so on the card. `keep_shown` spares sorts and columns."""
    altered, nested, undrawn = [], [], []
    for view in views_using(draft.structure, refs):
        if any(saved.inner and _uses(saved, refs) for saved in view.filters):
            nested.append(view)
        shapeless = not view.shaped_by.isdisjoint(refs)
        if shapeless and view.chart:
            undrawn.append(view)
        kept = (view.as_table() if shapeless else view).changed(
            filters=[saved for saved in view.filters if not _uses(saved, refs)],
            sort=[sort for sort in view.sort if keep_shown or sort.ref not in refs],
            columns=[ref for ref in view.columns if keep_shown or ref not in refs],
        )
        if kept != view:
            altered.append(draft.save(kept))
    if altered:
        views = draft.listing(altered)
        draft.warn(_("These views stop using it, and may show more records: {views}.", views=views))
    warn_of_nested(draft, nested)
    warn_of_charts(draft, undrawn)


def warn_of_charts(draft: Draft, views: list[View]) -> None:
    if views:
        named = draft.listing(views)
        draft.warn(_("These charts become tables, and any emails of them stop: {views}.", views=named))


def warn_of_nested(draft: Draft, views: list[View]) -> None:
    """Warn of views that lose a whole `some` or `none`, which without one filter would ask something else."""
    if views:
        named = draft.listing(views)
        draft.warn(
            _(
                "These views lose a whole condition on linked records, with every filter in it: {views}.",
                views=named,
            )
        )


def replace_option(draft: Draft, field: Field, old_id: str, new_id: str) -> None:
    """Make every view that filters on one option filter on another."""

    def replaced(saved: SavedFilter) -> SavedFilter:
        if saved.inner:
            return saved.with_value([replaced(inner) for inner in saved.inner])
        if not _names(saved, field, old_id):
            return saved
        if not isinstance(saved.value, list):
            return saved.with_value(new_id)
        ids = dict.fromkeys(new_id if option == old_id else option for option in saved.value)
        return saved.with_value(list(ids))

    for view in views_using_option(draft.structure, field, old_id):
        draft.save(view.changed(filters=[replaced(saved) for saved in view.filters]))


def _uses(saved: SavedFilter, refs: Collection[Ref]) -> bool:
    return any(ref in refs for part in every_filter([saved]) for ref in part.path)


def _names(saved: SavedFilter, field: Field, option_id: str) -> bool:
    return saved.path[-1] == field.key and option_id in (
        saved.value if isinstance(saved.value, list) else [saved.value]
    )
