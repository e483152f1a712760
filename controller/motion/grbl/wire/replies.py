"""The lines that a board sends, as frozen events. Anything not exactly right is `Garbled`."""

import re
from dataclasses import dataclass

_COORDINATE = r"-?\d{1,7}\.\d{3,4}"
_STATUS = re.compile(
    r"<(?P<state>Idle|Run|Jog|Home|Alarm|Check|Sleep|Tool|Starting|Hold|Door)(?::(?P<detail>\d{1,3}))?"
    rf"\|(?P<frame>[MW])Pos:(?P<position>{_COORDINATE}(?:,{_COORDINATE}){{2,8}})"
    r"(?P<fields>(?:\|[A-Za-z$][A-Za-z0-9]*(?::[^|<>]*)?)*)>"
)
_BUFFER = re.compile(r"\|Bf:(\d{1,5}),\d+(?:\||$)")
_PINS = re.compile(r"\|Pn:([A-Za-z0-9]+)")
_CODE = re.compile(r"(?P<kind>error|ALARM):(?P<number>\d{1,3})")
_SETTING = re.compile(r"\$([\w/]+)=(.*)")
# An ESP32's own libraries log to the same port as the firmware, as "E (1234) wifi: ..." or "[  1234][E][...".
_LIBRARY_LOG = re.compile(r"[EWI] \(\d+\) |\[ *\d+\]\[[EWI]\]")


@dataclass(frozen=True)
class Ack:
    """The answer to one line of ours."""

    error: int  # 0 for ok
    line: str | None = None  # the line that it answers, once `Conversation` has matched it to one


@dataclass(frozen=True)
class StatusReport:
    """The answer to a poll."""

    state: str
    at_rest: bool
    position: tuple[float, ...]
    in_machine_frame: bool
    free_blocks: int | None
    pins: str  # a letter for each active input


@dataclass(frozen=True)
class Alarm:
    """The board has halted, and locked itself."""

    code: int


@dataclass(frozen=True)
class Banner:
    """The greeting that follows a boot or a reset."""

    text: str


@dataclass(frozen=True)
class Setting:
    """`$110=500` has the name "110". Start-up lines and FluidNC's settings have names such as "N0" and "/name"."""

    name: str
    value: str


@dataclass(frozen=True)
class Remark:
    """Text for people to read."""

    text: str


@dataclass(frozen=True)
class Garbled:
    """A line that no board should send."""

    text: str


Reply = Ack | StatusReport | Alarm | Banner | Setting | Remark | Garbled


def _status(match: re.Match[str]) -> StatusReport:
    buffer = _BUFFER.search(match["fields"])
    pins = _PINS.search(match["fields"])
    state = match["state"]
    has_braked = (state, match["detail"]) in (("Hold", "0"), ("Door", "0"), ("Door", "1"))
    return StatusReport(
        state,
        at_rest=has_braked or state in ("Idle", "Alarm", "Check", "Sleep"),
        position=tuple(map(float, match["position"].split(","))),
        in_machine_frame=match["frame"] == "M",
        free_blocks=int(buffer[1]) if buffer else None,
        pins=pins[1] if pins else "",
    )


def parse(line: str) -> Reply:
    """Read one line, without its line ending."""
    if line == "ok":
        return Ack(0)
    if status := _STATUS.fullmatch(line):
        return _status(status)
    code = _CODE.fullmatch(line)
    if code and int(code["number"]):
        number = int(code["number"])
        return Ack(number) if code["kind"] == "error" else Alarm(number)
    if setting := _SETTING.fullmatch(line):
        return Setting(setting[1], setting[2])
    if line.startswith("Grbl"):
        return Banner(line)
    # A start-up line is echoed as ">G54:ok", which acknowledges nothing of ours.
    if (line.startswith("[") and line.endswith("]")) or line.startswith(">") or _LIBRARY_LOG.match(line):
        return Remark(line)
    return Garbled(line)
