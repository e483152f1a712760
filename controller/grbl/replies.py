"""The lines that a board sends, as frozen events. Anything not exactly right is `Garbled`."""

import re
from dataclasses import dataclass

_COORDINATE = r"-?\d{1,7}\.\d{3,4}"
_STATUS = re.compile(
    r"<(?P<state>Idle|Run|Jog|Home|Alarm|Check|Sleep|Tool|Starting|Hold|Door)(?::(?P<detail>\d{1,3}))?"
    rf"\|(?P<frame>[MW])Pos:(?P<position>{_COORDINATE}(?:,{_COORDINATE}){{2,8}})"
    r"(?P<fields>(?:\|[A-Za-z]+(?::[^|<>]*)?)*)>"
)
_BUFFER = re.compile(r"\|Bf:(\d{1,5}),\d+(?:\||$)")
_PINS = re.compile(r"\|Pn:([A-Za-z0-9]+)")
_CODE = re.compile(r"(error|ALARM):(\d{1,3})")
_SETTING = re.compile(r"\$(\d{1,5})=(.*)")
_NUMBER = re.compile(r"-?\d{1,12}(\.\d+)?")


@dataclass(frozen=True)
class Ack:
    error: int  # 0 for ok
    line: str | None = None  # the line that it answers, once `Conversation` has matched it to one


@dataclass(frozen=True)
class Status:
    state: str
    at_rest: bool
    position: tuple[float, ...]
    in_machine_frame: bool
    free_blocks: int | None
    pins: str


@dataclass(frozen=True)
class Alarm:
    code: int


@dataclass(frozen=True)
class Banner:
    text: str


@dataclass(frozen=True)
class Setting:
    number: int
    value: float


@dataclass(frozen=True)
class Message:
    text: str


@dataclass(frozen=True)
class Garbled:
    text: str


Reply = Ack | Status | Alarm | Banner | Setting | Message | Garbled


def _status(match: re.Match[str]) -> Status:
    buffer, pins = _BUFFER.search(match["fields"]), _PINS.search(match["fields"])
    state, detail = match["state"], match["detail"]
    return Status(
        state,
        at_rest=state in ("Idle", "Alarm", "Check", "Sleep")
        or (state, detail) in (("Hold", "0"), ("Door", "0"), ("Door", "1")),
        position=tuple(map(float, match["position"].split(","))),
        in_machine_frame=match["frame"] == "M",
        free_blocks=int(buffer[1]) if buffer else None,
        pins=pins[1] if pins else "",
    )


def parse(line: str) -> Reply:
    if line == "ok":
        return Ack(0)
    if status := _STATUS.fullmatch(line):
        return _status(status)
    if (code := _CODE.fullmatch(line)) and int(code[2]):
        return Ack(int(code[2])) if code[1] == "error" else Alarm(int(code[2]))
    if setting := _SETTING.fullmatch(line):
        return Setting(int(setting[1]), float(setting[2])) if _NUMBER.fullmatch(setting[2]) else Message(line)
    if line.startswith("Grbl"):
        return Banner(line)
    # A start-up line is echoed as ">G54:ok", which acknowledges nothing of ours.
    if (line.startswith("[") and line.endswith("]")) or line.startswith(">"):
        return Message(line)
    return Garbled(line)
