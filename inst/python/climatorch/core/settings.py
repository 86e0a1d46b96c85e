"""Checked, immutable settings in which None means "take the default of the job at hand"."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

Check = Callable[[Any, str], Any]


@dataclass(frozen=True, repr=False)
class Settings:
    checks: ClassVar[Mapping[str, Check]] = {}

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            if name in self.checks:
                object.__setattr__(self, name, self.checks[name](value, name))

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in self.given().items())
        return f"{self.maker()}({given})"

    def maker(self) -> str:
        """The public function that makes these settings, in both languages."""
        raise NotImplementedError

    def given(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}

    def setting(self, name: str) -> Any:
        """A setting that the defaults have filled in, and so is not None."""
        return getattr(self, name)

    def with_defaults(self, **defaults: Any) -> Self:
        unset = {field.name for field in fields(self)} - set(self.given())
        return replace(self, **{name: defaults[name] for name in unset & set(defaults)})
