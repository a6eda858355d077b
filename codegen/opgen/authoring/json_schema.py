"""`opgen schema`: the loader's table of keys, as a JSON Schema."""

from typing import Any

from opgen.frontend.keys import NOT_INHERITED, SPEC, ListOf, MapOf, OneOf, Record, Shape, Value

Json = dict[str, Any]


def json_schema() -> Json:
    spec = _describe(SPEC)
    own = [name for name in spec["required"] if name in NOT_INHERITED]
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "opgen spec",
        **spec,
        "required": own,
        "anyOf": [{"required": spec["required"]}, {"required": ["like"]}],
    }


def _describe(shape: Shape) -> Json:
    """To the loader every scalar is text and an empty value is an empty list or mapping, whatever an editor sees."""
    match shape:
        case Value(examples=examples):
            scalar: Json = {"type": ["string", "number", "boolean", "null"]}
            if examples:
                scalar["examples"] = list(examples)
            return scalar
        case ListOf(item):
            return {"type": ["array", "null"], "items": _describe(item)}
        case MapOf(value):
            return {"type": ["object", "null"], "additionalProperties": _describe(value)}
        case OneOf(options, word):
            words = [{"const": word}] if word else []
            return {"anyOf": [*map(_describe, options), *words]}
        case Record(keys):
            return {
                "type": "object",
                "properties": {name: {"description": key.holds, **_describe(key.shape)} for name, key in keys.items()},
                "required": [name for name, key in keys.items() if key.required],
                "additionalProperties": False,
            }
