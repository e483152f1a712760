"""The messages that robots and evolutions publish, and that recordings hold. Each is one msgpack map."""

import secrets
import time
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import quote

import msgpack
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from protocol.layout import MAX_IDS, MAX_NODES
from protocol.support.errors import UserError

VERSION = 1
ROOT = "gasnet"  # of every topic
MAX_MESSAGE_BYTES = 64 * 1024
MAX_NAME = 64
CONNECTION_LOST = "the connection was lost"  # the reason in a robot's last will

Side = Literal["left", "right"]
SIDES: tuple[Side, Side] = ("left", "right")
Outcome = Literal["reached", "wall", "timeout", "turn limit"]
OwnOutcome = Literal["finished", "timeout"]
StopBy = Literal["session", "name", "nothing"]
Count = Annotated[int, Field(ge=0, le=10**15)]
Value = Annotated[float, Field(ge=-1e12, le=1e12)]
PerNode = Annotated[list[Value], Field(max_length=MAX_NODES)]
PerChannel = Annotated[list[Value], Field(max_length=MAX_IDS)]
Text = Annotated[str, Field(max_length=1000)]


class Part(BaseModel):
    """A message, or a part of one. It can't be changed, and it refuses NaN and infinity."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Pose(Part):
    """A pose is in the genome's own scene: millimetres, and radians anticlockwise from +x, unwrapped."""

    x: Value
    y: Value
    heading: Value


class Message(Part):
    """Every message says what it is, who sent it, and when."""

    version: Literal[1, 2] = 1  # 2 marks those of a user's own robot
    type: str
    name: str = Field(min_length=1, max_length=MAX_NAME)
    session: str = Field(pattern="^[0-9a-f]{1,32}$")  # tells apart the times that a name has run
    timestamp: Value = Field(default_factory=time.time)

    group: ClassVar[str] = "robot"

    @property
    def topic(self) -> str:
        """The MQTT topic that the message is published on."""
        return topic(self.group, self.name, self.type)

    def pack(self) -> bytes:
        """Return the message as one msgpack map."""
        return bytes(msgpack.packb(self.model_dump()))


class Status(Message):
    """A robot says whether it is running, or why it has stopped."""

    type: Literal["status"] = "status"
    online: bool
    reason: Text = ""  # for going offline
    ticks: Count = 0  # sent so far
    at_rest: bool | None = None  # in a run's last status: whether the board confirmed that the gantry stands still
    stop_by: StopBy = "name"  # the most exact stop topic that it listens to

    @property
    def is_last(self) -> bool:
        """Whether the run itself says that it is over. A will is the broker's word, and the robot may drive on."""
        return not self.online and self.reason != CONNECTION_LOST

    @property
    def is_safely_over(self) -> bool:
        """Whether the run is over and the gantry stands still. Early controllers tell only by their reason."""
        return self.is_last and self.at_rest is not False and "did not confirm the stop" not in self.reason


class Setup(Message):
    """A robot says what it runs, and where. Its ticks can't be understood without this."""

    type: Literal["genome"] = "genome"
    genome: dict[str, Any]  # as in its file
    scale: Value = Field(gt=0)
    targets: tuple[Pose, Pose] | None  # the middles of their bases, left then right
    camera_delay_s: Value  # as the rig file has it
    nodes: list[Count] = Field(max_length=MAX_NODES)  # whose `outputs` and `gases` a tick holds
    sensors: list[Count] = Field(max_length=MAX_NODES)  # whose `pixels` it holds


class Tick(Message):
    """A robot says what it sensed, computed and did in one tick."""

    type: Literal["tick"] = "tick"
    seq: Count  # from 0, through all of a session's trials
    trial: Count
    step: Count  # network steps since the trial began
    seconds: Value  # since the trial began
    triangle: Side
    pixels: PerNode
    noise: PerNode  # empty unless the network is of a noisy kind
    outputs: PerNode
    gases: PerNode
    wheels: tuple[Value, Value]
    pose: Pose
    held: bool
    frame_age_ms: Value
    lateness_ms: Value
    work_ms: Value


class _Result(Message):
    type: Literal["trial"] = "trial"
    trial: Count

    @property
    def topic(self) -> str:
        """Each trial has its own topic, so that a broker can retain them all for a listener that comes late."""
        return f"{super().topic}/{self.trial}"


class TrialResult(_Result):
    """A robot says how one trial ended."""

    triangle: Side
    outcome: Outcome
    seconds: Value
    start: Pose
    end: Pose


class OwnSetup(Message):
    """A user's own robot says what it runs."""

    version: Literal[2] = 2
    type: Literal["genome"] = "genome"
    genome: dict[str, Any]  # as in its file
    tick_hz: Value = Field(gt=0)
    inputs: list[Text] = Field(max_length=MAX_IDS)  # their names
    actions: list[Text] = Field(min_length=1, max_length=MAX_IDS)  # the names of the brain's outputs
    nodes: list[Count] = Field(max_length=MAX_IDS)  # whose `outputs` and `gases` a tick holds


class OwnTick(Message):
    """A user's own robot says what went into one step of its brain, and what came out."""

    version: Literal[2] = 2
    type: Literal["tick"] = "tick"
    seq: Count
    trial: Count
    step: Count
    seconds: Value
    inputs: PerChannel
    noise: PerChannel
    outputs: PerChannel
    gases: PerChannel
    actions: PerChannel = Field(min_length=1)
    lateness_ms: Value
    work_ms: Value


class OwnResult(_Result):
    """A user's own robot says how one trial ended."""

    version: Literal[2] = 2
    outcome: OwnOutcome
    seconds: Value


class Progress(Message):
    """An evolution says how far it has got."""

    type: Literal["progress"] = "progress"
    state: Literal["running", "solved", "budget", "generations", "interrupted"]
    task: Text = ""
    generation: Count = 0
    evaluations: Count = 0
    success: Value | None = 0.0  # None if the task has only a score
    score: Value = 0.0
    seconds: Value = 0.0

    group: ClassVar[str] = "evolution"


AnySetup = Setup | OwnSetup
AnyTick = Tick | OwnTick
AnyResult = TrialResult | OwnResult
AnyMessage = Status | AnySetup | AnyTick | AnyResult | Progress

_BY_TYPE = Field(discriminator="type")
_DEFERRED = ConfigDict(defer_build=True)
_VERSION_1: TypeAdapter[AnyMessage] = TypeAdapter(
    Annotated[Status | Setup | Tick | TrialResult | Progress, _BY_TYPE], config=_DEFERRED
)
_VERSION_2: TypeAdapter[AnyMessage] = TypeAdapter(Annotated[OwnSetup | OwnTick | OwnResult, _BY_TYPE], config=_DEFERRED)


def topic(group: str, name: str, leaf: str) -> str:
    """Return the topic for one of a sender's messages. Its name is percent-encoded, so `/`, `+` and `#` stay text."""
    return f"{ROOT}/{group}/{quote(name, safe='')}/{leaf}"


def stop_topic(name: str, session: str | None = None) -> str:
    """Return the topic that stops one run or, without a session, every run of that name."""
    return topic("robot", name, f"{session}/stop" if session else "stop")


def pack_stop(session: str) -> bytes:
    """Return the payload of a stop that names the run it is meant for."""
    return bytes(msgpack.packb({"version": VERSION, "type": "stop", "session": session}))


def session_to_stop(payload: bytes) -> str | None:
    """Return the run that a stop names. Any other payload names none, and is meant for every run that gets it."""
    try:
        fields = msgpack.unpackb(payload)
    except (ValueError, TypeError):
        return None
    match fields:
        case {"type": "stop", "session": str(session)} if session:
            return session
    return None


def new_sender(name: str) -> dict[str, Any]:
    """Return the fields that all of one run's messages share, or raise a UserError if the name won't do."""
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise UserError(f"a name should be 1 to {MAX_NAME} printable characters")
    return {"name": name, "session": secrets.token_hex(6)}


def as_message(fields: Any) -> AnyMessage | None:
    """Return the message that an unpacked map holds, or None if it is not a valid one."""
    # These two have defaults, which are for making a message and not for reading one.
    if not isinstance(fields, dict) or "version" not in fields or "timestamp" not in fields:
        return None
    try:
        return (_VERSION_2 if fields["version"] == 2 else _VERSION_1).validate_python(fields)
    except ValueError:
        return None


def unpack_message(payload: bytes) -> AnyMessage | None:
    """Return the message in a payload, or None for anything but a whole, valid message of a known version."""
    try:
        return as_message(msgpack.unpackb(payload))
    except (ValueError, TypeError):
        return None
