"""Join the console's modules into one script, so that a page needs no request for each of them.

It knows only the forms that the console keeps to, and refuses any other:
`import { a, b as c } from "./x.js";` and `export` before `function`, `async function`, `const` or `class`.
"""

import posixpath
import re
from collections.abc import Mapping

IMPORT = re.compile(r'^import \{([^}]*)\} from "(\.[^"]+)";$', re.MULTILINE)
EXPORT = re.compile(r"^export ((?:async function|function\*?|const|class) (\w+))", re.MULTILINE)
UNSUPPORTED = re.compile(
    r"^(?:import|export)\b.*|^(?![ \t]*/?\*).*(?<![{\w/])\bimport(?:\.meta|\(`)|await import\(|</script|<!--",
    re.MULTILINE | re.IGNORECASE,
)


class CannotJoin(Exception):
    pass


def join(sources: Mapping[str, str], entry: str) -> str:
    """Give each module a scope of its own, in the order in which a browser would run them."""
    scopes: dict[str, str] = {}
    exports: dict[str, list[str]] = {}

    def add(name: str, importers: tuple[str, ...]) -> None:
        if name in importers:
            raise CannotJoin(f"These modules import each other: {' > '.join([*importers, name])}")
        if name in scopes:
            return

        def bind(found: re.Match[str]) -> str:
            other = posixpath.normpath(posixpath.join(posixpath.dirname(name), found[2]))
            add(other, (*importers, name))
            wanted = {part.split()[0] for part in found[1].split(",") if part.strip()}
            if missing := wanted.difference(exports[other]):
                raise CannotJoin(f"{name} imports what {other} does not export: {', '.join(sorted(missing))}")
            return f'const {{{found[1].replace(" as ", ": ")}}} = $modules["{other}"];'

        exports[name] = [found[2] for found in EXPORT.finditer(sources[name])]
        body = EXPORT.sub(r"\1", IMPORT.sub(bind, sources[name]))
        if found := UNSUPPORTED.search(body):
            raise CannotJoin(f"{name} has a form that cannot be joined: {found[0].strip()}")
        scopes[name] = (
            f'$modules["{name}"] = (() => {{\n{body}return {{ {", ".join(exports[name])} }};\n}})();\n'
        )

    add(entry, ())
    return "const $modules = {};\n" + "".join(scopes.values())
