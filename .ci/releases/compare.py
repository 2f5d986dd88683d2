"""What a later version has broken. Each comparison yields one line for each break."""

from inspect import Parameter

UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")

POSITIONAL = (Parameter.POSITIONAL_ONLY.name, Parameter.POSITIONAL_OR_KEYWORD.name)
VARIADIC = (Parameter.VAR_POSITIONAL.name, Parameter.VAR_KEYWORD.name)


def each(compare, old, new, at=""):
    """Every old name is still there, and passes `compare`."""
    for name in old:
        where = f"{at}.{name}" if at else name
        if name in new:
            yield from compare(old[name], new[name], where)
        else:
            yield f"{where}: is gone"


def data(old, new, at=""):
    """The same values, though an object may gain keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        yield from each(data, old, new, at)
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield f"{at}: had {len(old)} items, has {len(new)}"
        else:
            for index, pair in enumerate(zip(old, new, strict=True)):
                yield from data(*pair, f"{at}[{index}]")
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield f"{at}: was {old!r}, is {new!r}"


def inputs(old, new, at=""):
    """JSON Schemas of what a caller sends: all that was accepted still is, with the same defaults."""
    if old.get("default") is not None and old["default"] != new.get("default"):
        yield f"{at}: the default was {old['default']!r}, is {new.get('default')!r}"
    for choice in _choices(old):
        yield from _closest(_input, choice, new, at)


def outputs(old, new, at=""):
    """JSON Schemas of what a caller receives: every field is still given, and in no new type."""
    had = {choice.get("type") for choice in _choices(old)}
    if None not in had:
        for kind in sorted({choice.get("type", "anything") for choice in _choices(new)} - had):
            yield f"{at}: may now be {kind}"
    for choice in _choices(old):
        if choice.get("type") != "null":  # no caller is hurt by a value that is always there
            yield from _closest(_output, choice, new, at)


def signatures(old, new, at=""):
    """Lists of parameters, or None for what is not called: every old call still binds the same way."""
    if old is None:
        return
    if new is None:
        yield f"{at}: can no longer be called"
        return
    before, now = ({p["name"]: {**p, "place": n} for n, p in enumerate(side)} for side in (old, new))
    yield from each(_parameter, before, now, at)
    for name, parameter in now.items():
        if name not in before and "default" not in parameter and parameter["kind"] not in VARIADIC:
            yield f"{at}.{name}: is newly required"


def _parameter(old, new, at):
    if new["kind"] != old["kind"] and (old["kind"] in VARIADIC or new["kind"] != "POSITIONAL_OR_KEYWORD"):
        yield f"{at}: was {old['kind']}, is {new['kind']}"
    elif old["kind"] in POSITIONAL and old["place"] != new["place"]:
        yield f"{at}: has moved"
    if "default" in old and old["default"] != new.get("default"):
        yield f"{at}: the default was {old['default']}, is {new.get('default', 'gone')}"


def _choices(schema):
    """Split a union into its members and an enum into its values, so that each is looked for alone."""
    if members := schema.get("anyOf") or schema.get("oneOf"):
        return [choice for member in members for choice in _choices(member)]
    if "enum" in schema:
        return [{"type": schema.get("type"), "const": value} for value in schema["enum"]]
    return [schema]


def _closest(compare, old, new, at):
    """The breaks against that member of the new schema which fits best."""
    kinds = (old.get("type"), None, "number" if old.get("type") == "integer" else None)
    fitting = [
        choice
        for choice in _choices(new)
        if choice.get("type") in kinds and ("const" not in choice or choice["const"] == old.get("const"))
    ]
    if not fitting:
        return [
            f"{at}: no longer allows {old['const'] if 'const' in old else 'any ' + old.get('type', 'value')}"
        ]
    return min((list(compare(old, choice, at)) for choice in fitting), key=len)


def _input(old, new, at):
    if not new.get("type"):
        return
    yield from _parts(inputs, old, new, at)
    for name in sorted(set(new.get("required", ())) - set(old.get("required", ()))):
        yield f"{at}.{name}: is newly required"
    if "const" in old:
        return
    for bounds, tightest in ((UPPER_BOUNDS, min), (LOWER_BOUNDS, max)):
        for bound in bounds:
            if bound in new and (bound not in old or tightest(old[bound], new[bound]) != old[bound]):
                yield f"{at}: {bound} was {old.get(bound)}, is {new[bound]}"
    if new.get("additionalProperties") is False and old.get("additionalProperties") is not False:
        yield f"{at}: no longer allows other keys"


def _output(old, new, at):
    yield from _parts(outputs, old, new, at)
    for name in old.get("required", ()):
        if name in new.get("properties", ()) and name not in new.get("required", ()):
            yield f"{at}.{name}: may now be missing"


def _parts(compare, old, new, at):
    yield from each(compare, old.get("properties", {}), new.get("properties", {}), at)
    for part in ("items", "additionalProperties"):
        before, now = (side[part] if isinstance(side.get(part), dict) else {} for side in (old, new))
        if before or (now and compare is inputs):
            yield from compare(before, now, f"{at}[]")
