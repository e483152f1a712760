"""Refuse to import a user's own `sim.py` or `protocol.py` in place of our package of that name.

Python looks in a script's folder, the current folder or PYTHONPATH before it looks among the installed packages.
So `sim`, `evolver` and `controller` each call `refuse_shadows` as they are imported. They load this file by its
path, since `protocol` may itself be shadowed. For the same reason, it imports only the standard library.
"""

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

# The other packages of ours that each one imports. None imports `controller`, so a user may have a `controller.py`.
IMPORTS = {"sim": ["protocol"], "evolver": ["protocol", "sim"], "controller": ["protocol"]}
# Each command, by the module that `python -m` runs it as.
COMMANDS = {"evolver": "evolver", "controller": "controller", "sim.rig": "virtual-rig"}


def refuse_shadows(init_file: str) -> None:
    """Import the packages that the one with this `__init__.py` needs, unless another file would run in their place.

    In that case nothing is run. A command exits with one line, and any other program gets an ImportError.
    """
    package = Path(init_file).parent.name
    root = Path(init_file).parents[1]
    files = {name: _file_to_import(name) for name in IMPORTS[package]}
    if package == "controller" and (root / "sim").is_dir():
        files["sim"] = _file_of_virtual_rig()
    shadows = {name: file for name, file in files.items() if file and not _is_ours(file, root / name)}
    if shadows:
        message = "; ".join(_advice(name, file) for name, file in shadows.items())
        command = _running_command()
        if command:
            sys.exit(f"{command}: {message}")
        raise ImportError(message)
    # Once they are imported, no later change of folder or of `sys.path` can put another file in their place.
    for name in IMPORTS[package]:
        import_module(name)


def _file_of(spec: ModuleSpec | None) -> Path | None:
    """Return the file that importing would run. A folder with no `__init__.py` has none."""
    if spec and spec.has_location and spec.origin:
        return Path(spec.origin)
    return None


def _file_to_import(name: str) -> Path | None:
    """Return the file that `import name` has run already, or would run."""
    if name not in sys.modules:
        return _file_of(find_spec(name))
    file = getattr(sys.modules[name], "__file__", None)
    return Path(file) if file else None


def _file_of_virtual_rig() -> Path | None:
    """Return any `sim` on PYTHONPATH. The controller runs the rig with `python -P`, which looks there first."""
    folders = os.environ.get("PYTHONPATH")
    if not folders:
        return None
    return _file_of(PathFinder.find_spec("sim", folders.split(os.pathsep)))


def _is_ours(file: Path, our_folder: Path) -> bool:
    return file.parent.resolve() == our_folder.resolve()


def _advice(name: str, file: Path) -> str:
    is_package = file.stem == "__init__"
    shadow = file.parent if is_package else file
    advice = f"{shadow.absolute()} hides this toolkit's own package {name!r}, so rename it"
    return f"{advice} and start Python again" if name in sys.modules else advice


def _running_command() -> str | None:
    """Return the name of our command that this process is starting, if it is starting one."""
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":  # which it is only until Python has found the module
        module = sys.orig_argv[-len(sys.argv)]
        return COMMANDS.get(module.removeprefix("-m"))
    name = Path(program).name.removesuffix(".exe")
    return name if name in COMMANDS.values() else None
