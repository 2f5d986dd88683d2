import pytest

from countersign.api import bundle

LIBRARY = "export const one = 1;\nexport async function two() {}\n"


def test_each_module_comes_once_and_after_those_that_it_imports():
    sources = {
        "main.js": 'import { a } from "./pages/a.js";\nimport {\n  one as uno,\n  two,\n} from "./lib.js";\n',
        "pages/a.js": 'import { one } from "../lib.js";\nexport class a {}\n',
        "lib.js": LIBRARY,
        "unused.js": "",
    }
    script = bundle.join(sources, "main.js")
    assert [line.split('"')[1] for line in script.splitlines() if line.startswith("$")] == [
        "lib.js",
        "pages/a.js",
        "main.js",
    ]
    assert 'const {\n  one: uno,\n  two,\n} = $modules["lib.js"];' in script


@pytest.mark.parametrize(
    "source",
    [
        'import all from "./lib.js";',
        'import { three } from "./lib.js";',
        'import { x } from "./main.js";',
        "export let count = 0;",
        'export { one } from "./lib.js";',
        "const page = import(`./pages/${name}.js`);",
        "const here = import.meta.url;",
        'const text = "</script>";',
    ],
)
def test_a_form_that_would_not_survive_is_refused(source):
    with pytest.raises(bundle.CannotJoin):
        bundle.join({"main.js": source + "\n", "lib.js": LIBRARY}, "main.js")
