"""The model ops as hosts see them, read from the records that TableGen makes of api/Methods.td."""

from dataclasses import dataclass, field, replace
from typing import Any

Record = dict[str, Any]
# The entries of a TableGen dag. Each is a pair of a value, which may be None, and a name.
Dag = list[tuple[Any, str]]


@dataclass(frozen=True)
class Enum:
    name: str
    keywords: dict[str, str]
    """Maps the name of each case in C++ to its keyword in a graph."""
    mnemonic: str = ""
    """The name of the attribute, or empty if a keyword is only a part of another attribute."""


@dataclass(frozen=True)
class Argument:
    name: str
    python: str = "Value"
    cpp: str = "Value"
    speller: str = ""
    """The function that writes the attribute as MLIR, or empty for an operand."""
    is_optional: bool = False
    is_variadic: bool = False
    default: str | None = None
    """The default, as an expression of C++."""
    enum: Enum | None = None


@dataclass
class Op:
    name: str
    summary: str
    arguments: dict[str, Argument]
    python: Dag | None = field(default_factory=list)
    cpp: Dag | None = field(default_factory=list)
    transposed: str = ""
    comment: str = ""
    cpp_comment: str = ""

    def describe(self, *remarks: str) -> str:
        """Returns the two paragraphs that document the op's method."""
        pointer = (
            f"This adds the op `sphere.{self.name}`, whose entry in the op reference explains the "
            "arguments."
        )
        details = " ".join(filter(None, [pointer, self.comment, *remarks]))
        return f"{self.summary.rstrip('.')}.\n\n{details}"


class Definitions:
    def __init__(self, records: dict[str, Any]) -> None:
        self.records = records
        self.types = {t["attribute"]["def"]: t for t in self._list("HostType") if t["attribute"]}
        methods = {method["op"]["def"]: method for method in self._list("Method")}
        self.ops = [
            self._read_op(op, methods.get(op["!name"]))
            for op in self._list("Op")
            if any(self.get(trait).get("cppInterfaceName") == "ModelOp" for trait in op["traits"])
            and "Sphere_InternalOp" not in op["!superclasses"]
        ]
        enums = (argument.enum for op in self.ops for argument in op.arguments.values())
        self.enums = list({enum.name: enum for enum in enums if enum}.values())

    def describe(self, enum: Enum) -> str:
        comments = {entry["enumName"]: entry["comment"] for entry in self._list("EnumComment")}
        return str(comments.get(enum.name, "The keywords of a clause; see the op reference."))

    def get(self, reference: Record) -> Record:
        return dict(self.records[reference["def"]])

    def _list(self, kind: str) -> list[Record]:
        return [self.records[name] for name in self.records["!instanceof"][kind]]

    def _read_op(self, record: Record, method: Record | None) -> Op:
        op = Op(record["opName"], record["summary"], {})
        for reference, name in record["arguments"]["args"]:
            if "Sphere_Internal" not in (constraint := self.get(reference))["!superclasses"]:
                op.arguments[name] = self._read_argument(name, constraint)
        if method:
            op.python, op.cpp = (
                method[host] and method[host]["args"] for host in ("python", "cpp")
            )
            op.transposed = self.get(method["transposed"])["opName"] if method["transposed"] else ""
            op.comment, op.cpp_comment = method["comment"], method["cppComment"]
            for kind, name in method["types"]["args"]:
                op.arguments[name] = _retype(op.arguments.get(name, Argument(name)), self.get(kind))
            for default, name in method["defaults"]["args"]:
                op.arguments[name] = replace(op.arguments[name], default=default)
        for argument in op.arguments.values():
            if not argument.python and (op.python is not None or op.cpp is not None):
                raise SystemExit(
                    f"{record['!locs'][0]}: error: hosts have no type for '{argument.name}' of "
                    f"sphere.{op.name}; add a HostType to api/Methods.td"
                )
        return op

    def _read_argument(self, name: str, constraint: Record) -> Argument:
        classes = constraint["!superclasses"]
        if "Variadic" in classes:
            return Argument(name, "Sequence[Value]", "std::vector<Value>", is_variadic=True)
        if "TypeConstraint" in classes:
            return Argument(name, is_optional="Optional" in classes)
        default = constraint["defaultValue"]
        is_optional = bool(constraint["isOptional"] or default)
        untyped = Argument(name, "", "", is_optional=is_optional, default=default)
        while constraint["!name"] not in self.types:
            if "EnumAttr" in constraint["!superclasses"]:
                record = self.get(constraint["enum"])
                keywords = {c["symbol"]: c["str"] for c in map(self.get, record["enumerants"])}
                enum = Enum(record["className"], keywords, constraint["mnemonic"])
                return replace(untyped, python=enum.name, cpp=enum.name, speller="enum", enum=enum)
            if not constraint["baseAttr"]:
                return untyped
            constraint = self.get(constraint["baseAttr"])
        return _retype(untyped, self.types[constraint["!name"]])


def _retype(argument: Argument, kind: Record) -> Argument:
    return replace(argument, python=kind["python"], cpp=kind["cpp"], speller=kind["speller"])
