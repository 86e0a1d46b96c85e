"""The parts that a fitted model is made of, each under a tag that model files use."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

PartType = TypeVar("PartType", bound=type)
TYPES: dict[str, type] = {}
TAGS: dict[type, str] = {}


def storable(tag: str) -> Callable[[PartType], PartType]:
    """Allow a dataclass in model files. The tag and its field names are part of the format.

    Every field is saved, so a default can be retuned without changing a saved model. A field that
    is added later needs a default under which older files predict as they did.
    """

    def register(part_type: PartType) -> PartType:
        known = TYPES.get(tag, part_type)
        # A module that is imported anew defines its classes again.
        if (known.__module__, known.__qualname__) != (part_type.__module__, part_type.__qualname__):
            raise TypeError(f"The tag '{tag}' already belongs to {known.__qualname__}.")
        TYPES[tag], TAGS[part_type] = part_type, tag
        return part_type

    return register


@dataclasses.dataclass(frozen=True)
class Part:
    """A part as a file holds it, before it is matched to a class."""

    tag: str
    fields: dict[str, Any]


@dataclasses.dataclass(frozen=True)
class UserCode:
    """A user's module or function. A file holds only its name; `load` is given it again."""

    argument: str
    name: str
    target: Any = None


def rebuilt(value: Any, change: Callable[[Any], Any]) -> Any:
    """Apply `change` to every `Part` and `UserCode` within `value`, the innermost first."""
    match value:
        case Part(tag, fields):
            return change(Part(tag, rebuilt(fields, change)))
        case UserCode():
            return change(value)
        case dict():
            return {name: rebuilt(item, change) for name, item in value.items()}
        case list() | tuple():
            return type(value)(rebuilt(item, change) for item in value)
    return value
