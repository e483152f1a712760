"""Every kind of network, under the name that genome files give it."""

from protocol.networks import binary, four_gas, gasnet, veto
from protocol.networks.full import ctrnn
from protocol.networks.full import gasnet as full_gasnet
from protocol.networks.kind import NetworkKind

_GAIN = ("gain", gasnet.gain_at)
_EXPONENT = ("mean exponent", four_gas.mean_exponent_at)

CTRNN = NetworkKind(
    "ctrnn",
    ctrnn.layout,
    ctrnn.decode,
    ctrnn.step,
    has_gas=False,
    is_full=True,
    state_type=ctrnn.CtrnnState,
    steps_to_answer=1,
)

# `load_network` adds the user's own.
KINDS = {
    kind.name: kind
    for kind in [
        NetworkKind("gasnet", gasnet.layout, gasnet.decode, gasnet.step, modulation=_GAIN),
        NetworkKind("plexus", gasnet.plexus_layout, gasnet.decode_plexus, gasnet.step, modulation=_GAIN),
        NetworkKind("receptor", gasnet.receptor_layout, gasnet.decode_receptor, gasnet.step, modulation=_GAIN),
        NetworkKind("four_gas", four_gas.layout, four_gas.decode, four_gas.step, modulation=_EXPONENT),
        NetworkKind("binary", binary.layout, binary.decode, binary.step, has_gas=False),
        NetworkKind("veto", veto.layout, veto.decode, veto.step, has_gas=False, noisy=True),
        CTRNN,
        NetworkKind("full_gasnet", full_gasnet.layout, full_gasnet.decode, gasnet.step, is_full=True, modulation=_GAIN),
    ]
}
