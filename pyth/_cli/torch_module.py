"""What `torch` needs beside pyth's own names: a version, and submodules."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder


class Version(str):
    """Scripts compare PyTorch's version with strings and tuples, and mean it numerically."""

    def _compare(self, other: object) -> int:
        text = ".".join(map(str, other)) if isinstance(other, tuple) else str(other)
        ours, theirs = (
            [int(part) for part in each.partition("+")[0].split(".") if part.isdigit()] + [0, 0]
            for each in (self, text)
        )
        return (ours[:3] > theirs[:3]) - (ours[:3] < theirs[:3])

    def __lt__(self, other: object) -> bool:
        return self._compare(other) < 0

    def __le__(self, other: object) -> bool:
        return self._compare(other) <= 0

    def __gt__(self, other: object) -> bool:
        return self._compare(other) > 0

    def __ge__(self, other: object) -> bool:
        return self._compare(other) >= 0


class Submodules:
    """The finder and loader of `torch.<name>`."""

    def find_spec(self, name: str, path: list[str], target: object = None) -> ModuleSpec | None:
        if not name.startswith("torch."):
            return None
        own = name.replace("torch", "pyth", 1)
        parent = import_module(own.rpartition(".")[0])
        exists = own in sys.modules or PathFinder.find_spec(own, parent.__path__)
        if exists and not name.startswith("torch._"):
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        from pyth._cli.stand_ins import MEMBERS

        members = MEMBERS.get(name)
        return ModuleSpec(name, self, loader_state=members) if members else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: object) -> None:
        spec = vars(module)["__spec__"]
        if spec.loader_state:
            vars(module).update(spec.loader_state)
            return
        own = spec.name.replace("torch", "pyth", 1)
        import_module(own)
        # With those below it, since importing one again would rebind its name in its package,
        # where `nn.utils.weight_norm` is a function.
        for loaded, found in list(sys.modules.items()):
            if f"{loaded}.".startswith(f"{own}."):
                sys.modules[loaded.replace("pyth", "torch", 1)] = found
