"""What the commands share."""

from pathlib import Path

from controller.support.finding import Finding
from protocol.genome import GANTRY, Genome, load_genome
from protocol.networks.machinery import user_kind
from protocol.scene import FASTEST_HZ, SLOWEST_HZ, Robot, Scene
from protocol.support.command import command_to_paste
from protocol.support.errors import UserError
from protocol.user_code.own_files import flag_for

DEFAULT_GENOME = Path("best.msgpack")
DEFAULT_RIG = Path("rig.toml")


def gantry_genome(path: Path) -> tuple[Genome, Robot, Scene]:
    """Load a genome with its robot and scene, and refuse one that can't drive a gantry."""
    genome = load_genome(path)
    if genome.task != GANTRY or not (genome.robot and genome.scene):
        reason = f"this genome was evolved for the {genome.task!r} task, and can't drive a gantry"
        raise UserError(f"{path}: {reason}; --robot FILE runs it on a robot of your own")
    if not SLOWEST_HZ <= genome.robot.tick_hz <= FASTEST_HZ:
        raise UserError(
            f"{path}: it ticks at {genome.robot.tick_hz:g} Hz; "
            f"evolve with robot.tick_hz from {SLOWEST_HZ:g} to {FASTEST_HZ:g}"
        )
    genome.check_network_is_unedited()
    return genome, genome.robot, genome.scene


def genome_or_defaults(path: Path | None) -> tuple[Genome | None, Robot, Scene]:
    """Load the genome if there is one. A rig can be set up for the default robot and scene without one."""
    if path or DEFAULT_GENOME.exists():
        return gantry_genome(path or DEFAULT_GENOME)
    return None, Robot(), Scene()


def genome_flags(genome: Genome | None, path: Path | None) -> list[str | Path]:
    """Return the words that name the same genome and its network again, in a command to paste."""
    network = flag_for("network", user_kind.SOURCES.get(genome.model)) if genome else []
    return ["--genome", path, *network] if path else network


def rig_path_if_any(path: Path | None) -> Path | None:
    """Return the rig file that was named, or else the usual one if it is there."""
    return path or (DEFAULT_RIG if DEFAULT_RIG.exists() else None)


def print_findings(findings: list[Finding], rig_path: Path) -> None:
    """Print each finding, and then one command for all the settings that they ask for."""
    for finding in findings:
        print(f"{finding.weight.value + ':':7} {finding.problem}")
    settings = [finding.setting for finding in findings if finding.setting]
    if settings:
        command = command_to_paste("controller", "set", "--rig", rig_path, *settings)
        print(f"If the machine can take them, type:\n  {command}")
