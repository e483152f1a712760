"""Settings: the types that they are built from, and their way from and to TOML."""

import difflib
import re
import reprlib
import tomllib
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from protocol.support.errors import UserError
from protocol.support.files import read_limited, write_atomically

MAX_SETTINGS_BYTES = 64 * 1024
_LEAST_LIKENESS = 0.7  # of a known key to an unknown one, for it to be suggested


class SettingsSection(BaseModel):
    """A table of settings. It can't be changed, and it refuses unknown keys, NaN and infinity."""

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
    least, most = span
    if least > most:
        raise ValueError("should be [least, most]")
    return span


Number = Annotated[float, BeforeValidator(_not_boolean)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Pair = Annotated[tuple[Bound, Bound], BeforeValidator(_two_items)]
# [least, most], or one number for both.
Span = Annotated[tuple[Bound, Bound], BeforeValidator(_widen), AfterValidator(_ordered)]


def _sections(model: type[BaseModel]) -> dict[str, type[BaseModel]]:
    """Return the model of each field that is a section, or may be one."""
    sections = {}
    for name, field in model.model_fields.items():
        for option in (field.annotation, *get_args(field.annotation)):
            if isinstance(option, type) and issubclass(option, BaseModel):
                sections[name] = option
    return sections


def _keys(model: type[BaseModel]) -> list[str]:
    """Return every key of the model, with those of its sections as `section.key`."""
    nested = [f"{name}.{key}" for name, section in _sections(model).items() for key in _keys(section)]
    return [*model.model_fields, *nested]


def _unknown_key(model: type[BaseModel], key: str) -> str:
    """Say that a key is unknown, and suggest one of its name in another section, or else one that is spelt alike."""
    known = _keys(model)
    name = key.rpartition(".")[2].lower()
    misplaced = [other for other in known if other.rpartition(".")[2] == name]
    guesses = misplaced or difflib.get_close_matches(key.lower(), known, n=1, cutoff=_LEAST_LIKENESS)
    if guesses:
        return f"unknown key {key!r}; did you mean {guesses[0]!r}?"
    return f"unknown key {key!r}"


def _may_hold_password(value: object) -> bool:
    """Return whether a value looks like an address with a login or a query."""
    text = repr(value)
    return bool(re.search("[/@?]", text) and re.search("[:=]", text))


def _explain(model: type[BaseModel], error: ValidationError) -> str:
    # A misspelt key also shows up as a missing one, which says less.
    faults = error.errors()
    unknown_keys = [fault for fault in faults if fault["type"] == "extra_forbidden"]
    fault = (unknown_keys or faults)[0]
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
    if _may_hold_password(fault["input"]):
        return f"{key}: {reason}"
    return f"{key} = {reprlib.repr(fault['input'])}: {reason}"


def validate(model: type[ModelType], values: Any, source: object) -> ModelType:
    """Build `model`, or raise one line that names `source` and the first key at fault."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise UserError(f"{source}: {_explain(model, error)}") from error


def check_version(found: Any, newest: int, source: object) -> None:
    """Raise a UserError that names `source`, unless the format version that was found is one that we can read."""
    if type(found) is not int or found < 1:
        raise UserError(f"{source}: the format version should be a whole number, 1 or more, not {reprlib.repr(found)}")
    if found > newest:
        raise UserError(f"{source}: format version {found} is newer than this program's {newest}; upgrade it")


def _pasted_character(text: str, error: ValueError) -> str:
    """Name the character at fault, unless it is ASCII. A no-break space or a curly quote looks right on the screen."""
    place = re.search(r"line (\d+), column (\d+)", str(error))
    if not place:
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    column = int(place[2])
    character = line[column - 1 : column]
    if character.isascii():
        return ""
    return f"; the character there is a {unicodedata.name(character, 'control code').lower()}"


def read_toml(path: Path, newest_version: int) -> dict[str, Any]:
    """Return the settings in a file, less its `version`, or raise a UserError that says why they can't be read."""
    data = read_limited(path, MAX_SETTINGS_BYTES, "settings file")
    try:
        text = data.decode("utf-8-sig")
        values = tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except RecursionError as error:
        raise UserError(f"{path}: brackets are nested too deeply") from error
    except ValueError as error:
        raise UserError(f"{path}: not valid TOML: {error}{_pasted_character(text, error)}") from error
    version = values.pop("version", 1)
    check_version(version, newest_version, path)
    return values


def update_toml(path: Path, changes: dict[str, dict[str, Any]], version: int | None = None) -> None:
    """Change some values in each of these sections, and any `version`. Keep the file's comments and layout."""
    import tomlkit

    document = tomlkit.parse(path.read_text("utf-8-sig"))
    if version:
        document["version"] = version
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


def to_toml(settings: BaseModel, version: int) -> str:
    """Return TOML with every setting under its description. One with no value is a comment with an example."""
    import tomlkit

    def fill(table: Any, section: BaseModel) -> Any:
        for name, field in type(section).model_fields.items():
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
