"""Holds a value to a shape of botocore's model. It needs only the standard library."""

import re
from collections.abc import Iterator
from typing import Any

_TYPES = {
    **dict.fromkeys(("structure", "map"), (dict, "an object")),
    **dict.fromkeys(("string", "blob"), (str, "a string")),
    **dict.fromkeys(("integer", "long"), (int, "a whole number")),
    **dict.fromkeys(("float", "double"), ((int, float), "a number")),
    "list": (list, "a list"),
    "boolean": (bool, "true or false"),
}


def list_mistakes(value: Any, shape: Any, path: str) -> Iterator[str]:
    """botocore's own validator passes patterns, choices and maximums. Members that are null are dropped."""
    kind, wanted = _TYPES.get(shape.type_name, (object, ""))
    if getattr(shape, "is_document_type", False):
        return
    if not isinstance(value, kind) or (isinstance(value, bool) and kind not in (bool, object)):  # type: ignore[arg-type]
        yield f"{path} must be {wanted}"
        return
    limits, is_sized = shape.metadata, isinstance(value, str | list | dict)
    size, measure = (len(value), "length") if is_sized else (value, "value")
    if "min" in limits and size < limits["min"]:
        yield f"{path} must have a {measure} of at least {limits['min']}"
    elif "max" in limits and size > limits["max"]:
        yield f"{path} must have a {measure} of at most {limits['max']}"
    elif "pattern" in limits and not re.fullmatch(limits["pattern"], value):
        yield f"{path} must match {limits['pattern']}"
    elif "enum" in limits and value not in limits["enum"]:
        yield f"{path} must be one of {', '.join(limits['enum'])}"
    if shape.type_name == "list":
        for number, item in enumerate(value):
            yield from list_mistakes(item, shape.member, f"{path}[{number}]")
    elif shape.type_name == "map":
        for key, item in value.items():
            yield from list_mistakes(item, shape.value, f"{path}.{key:.100}")
    elif shape.type_name == "structure":
        yield from _list_mistakes_of_members(value, shape, path)


def _list_mistakes_of_members(value: dict[str, Any], shape: Any, path: str) -> Iterator[str]:
    for name in [name for name, item in value.items() if item is None]:
        del value[name]
    if shape.is_tagged_union and len(value) != 1:
        yield f"{path} must have exactly one of {', '.join(shape.members)}"
    for name in dict.fromkeys([*shape.required_members, *value]):
        inner = f"{path}.{name:.100}".lstrip(".")
        if name not in value:
            yield f"{inner} is required"
        elif name not in shape.members:
            yield f"{inner} is not a member that this release of botocore knows"
        else:
            yield from list_mistakes(value[name], shape.members[name], inner)
