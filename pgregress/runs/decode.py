"""Turns parsed JSON into the model's dataclasses, checked against their annotations."""

from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

Decoder = Callable[[Any], Any]


def decoder(kind: Any) -> Decoder:
    """A function that makes a `kind` of a JSON value, or raises ValueError saying what is wrong.

    Annotations are read once, here, and not for each of a report's many records.
    """
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        present = decoder(next(part for part in parts if part is not NoneType))
        return lambda value: None if value is None else present(value)
    if origin is list:
        item = decoder(parts[0])
        return lambda value: list(map(item, _checked(value, list)))
    if origin is tuple:
        return _pair(*map(decoder, parts))
    if origin is dict:
        item = decoder(parts[1])
        return lambda value: {key: item(each) for key, each in _checked(value, dict).items()}
    if is_dataclass(kind):
        return _record(kind)
    if issubclass(kind, Enum):
        return kind  # type: ignore[no-any-return]
    return lambda value: value if type(value) is kind else _checked(value, kind)


def _record(kind: Any) -> Decoder:
    """Unknown fields are a later release's; absent ones an earlier release did not have."""
    decoders = {each.name: decoder(each.type) for each in fields(kind)}
    required = {
        each.name for each in fields(kind) if each.default is each.default_factory is MISSING
    }

    def decode(value: Any) -> Any:
        if not _checked(value, dict).keys() >= required:
            raise ValueError(f'"{min(required - value.keys())}" is missing')
        return kind(**{key: decoders[key](each) for key, each in value.items() if key in decoders})

    return decode


def _pair(first: Decoder, second: Decoder) -> Decoder:
    def decode(value: Any) -> tuple[Any, Any]:
        if len(_checked(value, list)) != 2:
            raise ValueError(f"found {value!r:.40} where a pair belongs")
        return first(value[0]), second(value[1])

    return decode


def _checked(value: Any, kind: type) -> Any:
    if type(value) is kind or (kind is float and type(value) is int):
        return value
    raise ValueError(f"found {value!r:.40} where a value of type {kind.__name__} belongs")
