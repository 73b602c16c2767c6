"""Stands in for the modules of PyTorch that pyth lacks, so that a ported script is told why."""

from __future__ import annotations

import sys


def _stand_in(name: str, advice: str) -> object:
    def refuse(wanted: str) -> object:
        raise AttributeError(f"there is no {name}.{wanted}: {advice}")

    module = sys.modules[name] = type(sys)(name, advice)
    vars(module)["__getattr__"] = refuse
    return module


_LAYERS = "pyth has no layers or losses; write them with @, relu, log_softmax and the like"
_STEPS = "pyth has no optimisers; step with `p -= rate * p.grad` under no_grad(), then clear p.grad"

nn = _stand_in("pyth.nn", _LAYERS)
vars(nn)["functional"] = _stand_in("pyth.nn.functional", _LAYERS)
optim = _stand_in("pyth.optim", _STEPS)
