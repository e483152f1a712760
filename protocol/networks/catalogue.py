"""Every kind of network, under the name that genome files give it."""

from protocol.networks import binary, four_gas, gasnet, veto
from protocol.networks.kind import NetworkKind

KINDS = {
    kind.name: kind
    for kind in [
        NetworkKind("gasnet", gasnet.layout, gasnet.decode, gasnet.step),
        NetworkKind("plexus", gasnet.plexus_layout, gasnet.decode_plexus, gasnet.step),
        NetworkKind("receptor", gasnet.receptor_layout, gasnet.decode_receptor, gasnet.step),
        NetworkKind("four_gas", four_gas.layout, four_gas.decode, four_gas.step),
        NetworkKind("binary", binary.layout, binary.decode, binary.step, has_gas=False),
        NetworkKind("veto", veto.layout, veto.decode, veto.step, has_gas=False, noisy=True),
    ]
}
