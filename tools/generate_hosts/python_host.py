"""Writes the keywords and the methods of Python's `Graph`."""

import ast
import keyword

from definitions import Argument, Definitions, Enum, Op

_NAMES = {"input": "x", "from": "source", "to": "target"}
_CLASS = """from collections.abc import Sequence

from sphere import _attributes as spell
from sphere._attributes import Basis, Grid, Points, RingGrid
from sphere._builder import Builder, Value
from sphere._generated_keywords import {}


class ModelOps(Builder):
    "The methods of `Graph` that are generated from the definitions of the model ops."

"""


def write_keywords(definitions: Definitions, enums: list[Enum]) -> str:
    aliases = (
        f"\n{enum.name} = Literal{list(enum.keywords.values())}\n{definitions.describe(enum)!r}\n"
        for enum in enums
    )
    return "from typing import Literal\n" + "".join(aliases)


def write_methods(ops: list[Op], enums: list[Enum]) -> str:
    methods = (_write_method(op) for op in ops if op.python is not None)
    return _CLASS.format(", ".join(enum.name for enum in enums)) + "\n".join(methods)


def _write_method(op: Op) -> str:
    arguments = op.arguments.values()
    operands = [argument for argument in arguments if not argument.speller]
    required = [a for a in arguments if a.speller and not a.is_optional]
    first = operands if any(a.is_optional for a in operands) else operands + required
    positional = {name: alias for alias, name in op.python or [(None, a.name) for a in first]}
    names = {n: positional.get(n) or _NAMES.get(n, _escape(n)) for n in op.arguments}
    parameters = [_declare(op.arguments[name], names[name]) for name in positional]
    keywords = [_declare(a, names[a.name]) for a in arguments if a.name not in positional]
    added = repr(op.name)
    renamed = (a.name for a in arguments if a.speller and names[a.name] != a.name)
    remarks = [f"`{names[name]}` is its clause `{name}`." for name in renamed]
    if op.transposed:
        keywords.append("transposed: bool = False")
        added = f"{op.transposed!r} if transposed else {added}"
        remarks.append(f"With `transposed=True`, it adds `sphere.{op.transposed}` instead.")
    if keywords and not any(name.startswith("*") for name in names.values()):
        parameters.append("*")
    values = ["*" * a.is_variadic + names[a.name].lstrip("*") for a in operands]
    values += [f"{_escape(a.name)}={_spell(a, names[a.name])}" for a in arguments if a.speller]
    return (
        f"    def {_escape(op.name)}({_list(['self', *parameters, *keywords], 4)}) -> Value:\n"
        f"        {op.describe(*remarks)!r}\n"
        f"        return self._model_op({_list([added, *values], 8)})\n"
    )


def _declare(argument: Argument, name: str) -> str:
    if name.startswith("*"):
        return f"{name}: Value"
    if argument.default is None:
        return f"{name}: {argument.python}" + " | None = None" * argument.is_optional
    if argument.enum:
        case = argument.enum.keywords[argument.default.split("::")[-1]]
        return f"{name}: {argument.python} = {case!r}"
    try:
        default = ast.literal_eval("False" if argument.default == "false" else argument.default)
    except (SyntaxError, ValueError):
        default = None
    # Where only C++ can read the default, None leaves it to the op.
    if not isinstance(default, int | float | str):
        return f"{name}: {argument.python} | None = None"
    return f"{name}: {argument.python} = {default!r}"


def _spell(argument: Argument, name: str) -> str:
    mnemonic = f"{argument.enum.mnemonic!r}, " if argument.enum else ""
    call = f"spell.{argument.speller}({mnemonic}{name})"
    return f"None if {name} is None else {call}" if argument.is_optional else call


def _escape(name: str) -> str:
    return name + "_" * keyword.iskeyword(name)


def _list(entries: list[str], indent: int) -> str:
    return "".join(f"\n{' ' * indent}    {entry}," for entry in entries) + "\n" + " " * indent
