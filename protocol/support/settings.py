"""Settings: the types that they are built from, and their way from and to TOML."""

import difflib
import re
import reprlib
import tomllib
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from protocol.support.errors import UserError
from protocol.support.files import read_limited, write_atomically

MAX_SETTINGS_BYTES = 64 * 1024


class SettingsSection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


ModelType = TypeVar("ModelType", bound=BaseModel)
Bound = TypeVar("Bound")


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _two_items(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("should be two values in square brackets")
    return value


def _widen(value: Any) -> Any:
    return (value, value) if isinstance(value, int | float) else _two_items(value)


def _ordered(span: tuple[Any, Any]) -> tuple[Any, Any]:
    if span[0] > span[1]:
        raise ValueError("should be [least, most]")
    return span


Number = Annotated[float, BeforeValidator(_not_boolean)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Pair = Annotated[tuple[Bound, Bound], BeforeValidator(_two_items)]
# [least, most], or one number for both.
Span = Annotated[tuple[Bound, Bound], BeforeValidator(_widen), AfterValidator(_ordered)]


def _sections(model: type[BaseModel]) -> dict[str, type[BaseModel]]:
    return {
        name: option
        for name, field in model.model_fields.items()
        for option in (field.annotation, *get_args(field.annotation))
        if isinstance(option, type) and issubclass(option, BaseModel)
    }


def _keys(model: type[BaseModel]) -> list[str]:
    nested = [f"{name}.{key}" for name, section in _sections(model).items() for key in _keys(section)]
    return [*model.model_fields, *nested]


def _unknown_key(model: type[BaseModel], key: str) -> str:
    known = _keys(model)
    misplaced = [other for other in known if other.rpartition(".")[2] == key.rpartition(".")[2].lower()]
    guesses = misplaced or difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.7)
    return f"unknown key {key!r}" + (f"; did you mean {guesses[0]!r}?" if guesses else "")


def _explain(model: type[BaseModel], error: ValidationError) -> str:
    # A misspelt key also shows up as a missing one, which says less.
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))
    if fault["type"] == "extra_forbidden":
        return _unknown_key(model, key)
    if fault["type"] == "missing":
        return f"{key} is missing"
    if fault["type"] == "model_type":
        return f"{key} should be a table, [{key}]"
    reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if isinstance(fault["input"], Mapping) and fault["type"] == "value_error":
        return f"{key}: {reason}" if key else reason
    if re.search("[/@?]", repr(fault["input"])) and re.search(
        "[:=]", repr(fault["input"])
    ):  # an address may hold a password
        return f"{key}: {reason}"
    return f"{key} = {reprlib.repr(fault['input'])}: {reason}"


def validate(model: type[ModelType], values: Any, source: object) -> ModelType:
    """Build `model`, or raise one line that names `source` and the first key at fault."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise UserError(f"{source}: {_explain(model, error)}") from error


def check_version(found: Any, newest: int, source: object) -> None:
    if type(found) is not int or found < 1:
        raise UserError(f"{source}: the format version should be a whole number, 1 or more, not {reprlib.repr(found)}")
    if found > newest:
        raise UserError(f"{source}: format version {found} is newer than this program's {newest}; upgrade it")


def _pasted_character(text: str, error: ValueError) -> str:
    """A no-break space or a curly quote looks right on the screen, so it has to be named."""
    place = re.search(r"line (\d+), column (\d+)", str(error))
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    return "" if found.isascii() else f"; the character there is a {unicodedata.name(found, 'control code').lower()}"


def read_toml(path: Path, newest_version: int) -> dict[str, Any]:
    data = read_limited(path, MAX_SETTINGS_BYTES, "settings file")
    try:
        values = tomllib.loads(text := data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except RecursionError as error:
        raise UserError(f"{path}: brackets are nested too deeply") from error
    except ValueError as error:
        raise UserError(f"{path}: not valid TOML: {error}{_pasted_character(text, error)}") from error
    check_version(values.pop("version", 1), newest_version, path)
    return values


def update_toml(path: Path, changes: dict[str, dict[str, Any]]) -> None:
    """Change some values in each of these sections, and keep the file's comments and layout."""
    import tomlkit

    document = tomlkit.parse(path.read_text("utf-8-sig"))
    for section, values in changes.items():
        document.setdefault(section, tomlkit.table()).update(values)
    write_atomically(path.resolve(), tomlkit.dumps(document).encode())


def overlay(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge tables of settings, key by key within each section. Later layers win."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = {**merged[key], **value} if both_tables else value
    return merged


def to_toml(settings: BaseModel, version: int, leave_out: Collection[str] = ()) -> str:
    """Every setting under its description. One with no value is a comment that shows an example."""
    import tomlkit

    def fill(table: Any, section: BaseModel) -> Any:
        for name, field in type(section).model_fields.items():
            if name in leave_out:
                continue
            value = getattr(section, name)
            if isinstance(value, BaseModel):
                table.add(name, fill(tomlkit.table(), value))
            elif value is not None or field.examples:
                for line in (field.description or "").splitlines():
                    table.add(tomlkit.comment(line))
                if value is None and field.examples:
                    table.add(tomlkit.comment(f"{name} = {tomlkit.item(field.examples[0]).as_string()}"))
                else:
                    table.add(name, section.model_dump(exclude_none=True)[name])
        return table

    document = tomlkit.document().add(tomlkit.comment("The version of this file's format."))
    document["version"] = version
    return tomlkit.dumps(fill(document, settings))
