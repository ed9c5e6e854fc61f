"""Writes the structs and the prototypes of the C interface for ctypes."""

import re

_SCALARS = {
    "void": "None",
    "char": "c_char",
    "int": "c_int",
    "double": "c_double",
    "size_t": "c_size_t",
}
_SCALARS |= {f"{u}int{n}_t": f"c_{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)}
_DLPACK_STRUCTS = ("DLDevice", "DLDataType", "DLTensor")


def write(source: str) -> str:
    """Returns the module for `source`: dlpack.h, followed by all files that export functions."""
    source = re.sub(r"/\*.*?\*/|//[^\n]*|^#[^\n]*", "", source, flags=re.DOTALL | re.MULTILINE)
    types = {name: f"ctypes.{c}" if c != "None" else c for name, c in _SCALARS.items()}
    for name in re.findall(r"typedef enum[^{}]*\{[^{}]*\} (\w+);", source):
        types[name] = "ctypes.c_int32"
    for original, name in re.findall(r"typedef (\w+) (\w+);", source):
        types[name] = types[original]
    text = "import ctypes\nfrom typing import Any\n\n\n"
    for body, name in re.findall(r"typedef struct \{([^{}]*)\} (\w+);", source):
        if name.startswith("sphere_") or name in _DLPACK_STRUCTS:
            fields = [_convert(field, types) for field in body.split(";")[:-1]]
            text += f"class {name}(ctypes.Structure):\n"
            # A tensor then has the fields of its device.
            text += '    _anonymous_ = ("device",)\n' * (name == "DLTensor") + "    _fields_ = (\n"
            text += "".join(f"        ({n!r}, {kind}),\n" for n, kind in fields) + "    )\n\n\n"
            types[name] = name
    text += "# Each result, and then the parameters.\nPROTOTYPES: dict[str, tuple[Any, ...]] = {\n"
    for head, listed in re.findall(r"SPHERE_API ([^(]*)\((.*?)\)\s*[;{]", source, re.DOTALL):
        name, result = _convert(head, types)
        parameters = re.split(r",(?![^(]*\))", listed) if listed != "void" else []
        kinds = "".join(f" {_convert(parameter, types)[1]}," for parameter in parameters)
        text += f"    {name!r}: ({result},{kinds}),\n"
    return text + "}\n"


def _convert(declaration: str, types: dict[str, str]) -> tuple[str, str]:
    """Returns the name and the type of, say, "const char *const *options"."""
    if "(" in declaration:  # A pointer to a function.
        return "", "ctypes.c_void_p"
    words = re.sub(r"\bconst\b", "", declaration)
    parts = re.fullmatch(r"\s*(\w+)([\s*]+)(\w+)(?:\[(\d+)\])?\s*", words)
    if not parts or (parts[1] not in types and not re.match(r"sphere_\w+\s*\*", words.strip())):
        raise SystemExit(f"error: ctypes has no type for '{' '.join(declaration.split())}'")
    base, stars, name, extent = parts.groups()
    kind = types.get(base, "None")  # A handle points to nothing that ctypes knows.
    for _ in range(stars.count("*")):
        special = {"None": "ctypes.c_void_p", "ctypes.c_char": "ctypes.c_char_p"}
        kind = special.get(kind, f"ctypes.POINTER({kind})")
    return name, f"{kind} * {extent}" if extent else kind
