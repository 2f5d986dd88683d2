"""Bring each catalog up to date with the source: `make messages`, or `make messages ARGS=fr` to start one."""

import sys
from io import BytesIO
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

from countersign import messages

SOURCE = Path(messages.__file__).parent.parent
CONSOLE_CALLS = {"t": None, "tNodes": None, "tn": (1, 2), "tc": ((1, "c"), 2)}


def in_source():
    """Each message's id and context. The id of one with a plural is a pair."""
    for path in sorted(SOURCE.rglob("*.py")):
        for _, text, _, _ in extract_from_file("python", path, {"_": None, "ngettext": (1, 2)}):
            yield text, None
    for path in sorted(SOURCE.rglob("*.js")):
        yield from in_console_file(path)


def in_console_file(path):
    """The id and context of each call in one script. `tc("task", ...)` has the context "console: task"."""
    options = {"template_string": True, "parse_template_string": True, "jsx": False}
    for _, text, _, subject in extract_from_file("javascript", path, CONSOLE_CALLS, options=options):
        yield text, f"console: {subject}" if subject else "console"


def updated(old):
    new = Catalog(locale=old.locale, header_comment="", fuzzy=False)
    for text, context in in_source():
        known = old.get(text, context)
        new.add(text, known.string if known else None, context=context)
    return new


def written(catalog):
    """Sorted, and without dates or line numbers, so that only a change of wording changes the file."""
    for message in catalog:
        message.flags.clear()
    body = BytesIO()
    write_po(body, catalog, width=0, omit_header=True, sort_output=True)
    header = [
        'msgid ""',
        'msgstr ""',
        f'"Language: {catalog.locale}\\n"',
        f'"Plural-Forms: {catalog.plural_forms}\\n"',
        '"Content-Type: text/plain; charset=utf-8\\n"',
    ]
    return "\n".join(header) + "\n\n" + body.getvalue().decode().rstrip() + "\n"


if __name__ == "__main__":
    for language in sys.argv[1:] or [path.stem for path in messages.CATALOGS.glob("*.po")]:
        path = messages.CATALOGS / f"{language}.po"
        old = read_po(BytesIO(path.read_bytes())) if path.exists() else Catalog(locale=language)
        path.write_text(written(updated(old)), encoding="utf-8")
