"""Every kind of network, under the name that genome files give it."""

from protocol.networks import gasnet, prune
from protocol.networks.kind import NetworkKind

KINDS = {kind.name: kind for kind in [NetworkKind("gasnet", gasnet.layout, gasnet.decode, prune.prune, gasnet.step)]}
