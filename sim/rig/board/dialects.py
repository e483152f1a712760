"""The firmwares that a virtual rig can have."""

from sim.rig.board.firmware import VirtualGrbl
from sim.rig.board.fluidnc import FluidNc, FluidNcOnWifi, OldFluidNc
from sim.rig.board.grblhal import GrblHal, GrblHalOnUsb
from sim.rig.codes import ReplyCode


class OldGrbl(VirtualGrbl):
    """This is Grbl 0.9, which many plotters still come with. It can't jog, and its reports have another form."""

    banner = "Grbl 0.9j ['$' for help]"
    identity = ("[0.9j.20160726:]",)

    def _report(self) -> str:
        position = ",".join(f"{value:.3f}" for value in self.planner.position)
        return f"<{self.state},MPos:{position},WPos:{position}>"

    def _jog(self, text: str) -> ReplyCode:
        return ReplyCode.UNKNOWN_COMMAND


DIALECTS: dict[str, type[VirtualGrbl]] = {
    "grbl": VirtualGrbl,
    "grbl-0.9": OldGrbl,
    "grblhal": GrblHal,
    "grblhal-usb": GrblHalOnUsb,
    "fluidnc": FluidNc,
    "fluidnc-3.7": OldFluidNc,
    "fluidnc-wifi": FluidNcOnWifi,
}
