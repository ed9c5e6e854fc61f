"""Writes the op reference and the pass reference from TableGen's records. The build runs this.

Usage: write_reference.py OPS.json PASSES.json OUTPUT_FOLDER

Every op and attribute gets an entry unless it is marked as internal. The syntax of an op is derived
from its `assemblyFormat`, so the page cannot disagree with the parser about which clauses exist.
"""

import json
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]

NOTICE = "<!-- Generated from TableGen by `make docs`. -->"

OPS_INTRODUCTION = """\
This page lists every [model op](glossary.md#model-op), which is an op of sphere that you may write
in a [graph](glossary.md#graph), and the [attributes](#attributes) that those ops take.
[Graphs](graphs.md) covers the function around them, and the elementwise ops, such as `arith.addf`
and `math.tanh`, that come from MLIR itself.
"""

NOTATION = """\
## How to read an entry

Each entry shows the op's syntax. A *clause* is a keyword, with its value if it has one, such as
`groups 2`. In the syntax, `(...)?` marks a part that you may leave out, `a|b` is a choice of
keywords, and a word in capitals stands for a value. Everything else is written as shown.

| Word | Stands for |
|---|---|
| `INT` | A whole number. A negative axis counts from the end, in every op |
| `REAL` | A number with a decimal point, such as `1.0` or `1.0e-2` |
| `BOOL` | `true` or `false` |
| `GRID`, `BASIS`, `SHARDING` | A [grid](#grid), a [basis](#basis) or a [sharding](#sharding) |
| `TERM` | A tensor or a number, in the [arithmetic ops](#arithmetic) |
| `TYPE` | The type of a tensor, such as `tensor<3x9x16xf32>` |
| `OPERAND_TYPES` | The types of all operands, in their order and separated by commas |

An extent may be [left open](graphs.md#open-extents). The operands of any op but `gradient` must all
have the same precision, `f32` or `f64`. In a shape such as `[..., nlat, nlon]`, the dots stand for
any leading axes, and `nlat` and `nlon` are the numbers of [rings](glossary.md#ring) and longitudes.
Each example is a whole graph, which `sphere-run FILE --explain` compiles.
"""

ATTRIBUTES_INTRODUCTION = """\
An attribute is a constant that is written into the graph. Ops take grids, bases and shardings,
which have entries below. These named attributes go on the function or on the module:

| Attribute | Goes on | Meaning |
|---|---|---|
| `sphere.name` | An argument or a result | The [name](graphs.md) by which a host refers to it |
| `sphere.sharding` | An argument or a result | Its [sharding](#sharding) |
| `sphere.updates` | A result | The number of the argument that it [updates](training.md) |
| `sphere.version` | The module | The [version](graphs.md) of the format |
| `sphere.target` | The module | The [machine](schedules.md) that the graph is compiled for |
"""

PASSES_INTRODUCTION = """\
A pass is one step of the compiler. This page is for people who want to watch or debug those steps;
you need none of them to compile and run a graph.

`sphere-opt FILE --sphere-pipeline` takes a graph all the way to scheduled kernels, in the order
that [Architecture](../architecture.md) gives. To run a single pass, name it and its options, as in
`sphere-opt FILE --sphere-derive="kind=vjp wrt=x,w"`. The flags are public, but the
[primitives](glossary.md#primitive) and [kernels](glossary.md#kernel) that the passes print are
internal, and may change in any release.
"""

# This maps a kind of attribute to what stands for it in an op's syntax.
PLACEHOLDERS = {
    "I64Attr": "INT",
    "F64Attr": "REAL",
    "StrAttr": '"TEXT"',
    "SymbolNameAttr": "@NAME",
    "ArrayAttr": "[[REAL, ...], ...]",
    "DenseBoolArrayAttr": "[BOOL, ...]",
    "DenseF64ArrayAttr": "[REAL, ...]",
    "DenseI64ArrayAttr": "[INT, ...]",
    "Sphere_MeshAxesAttr": "<AXIS = INT, ...>",
    "UnitAttr": "",
}


class Records:
    """Holds the records that `llvm-tblgen --dump-json` printed."""

    def __init__(self, path: Path) -> None:
        self.records = json.loads(path.read_bytes())

    def get(self, reference: Record) -> Record:
        return dict(self.records[reference["def"]])

    def select(self, kind: str, unless: str = "") -> list[Record]:
        """Returns the records of a class in the order of their files and lines."""
        found = (self.records[name] for name in self.records["!instanceof"][kind])
        return sorted((r for r in found if unless not in r["!superclasses"]), key=locate)


def locate(record: Record) -> tuple[str, int]:
    file, line = record["!locs"][0].rsplit(":", 1)
    return file, int(line)


def link(title: str, heading: str = "") -> str:
    anchor = re.sub(r"[^\w -]", "", heading or title).lower().replace(" ", "-")
    return f"[{title}](#{anchor})"


def describe(record: Record) -> str:
    return textwrap.dedent(record["description"]).strip()


def write_table(*rows: tuple[str, ...]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body])


def spell_argument(records: Records, name: str, constraint: Record) -> str:
    """Returns what stands for an operand or an attribute in an op's syntax."""
    classes = constraint["!superclasses"]
    if "TypeConstraint" in classes:
        return f"%{name.removesuffix('s')}, ..." if "Variadic" in classes else f"%{name}"
    if constraint["!name"] in PLACEHOLDERS:
        return PLACEHOLDERS[constraint["!name"]]
    if "EnumAttr" in classes:
        cases = records.get(constraint["enum"])["enumerants"]
        return "|".join(records.get(case)["str"] for case in cases)
    if constraint["baseAttr"]:
        return spell_argument(records, name, records.get(constraint["baseAttr"]))
    return str(constraint.get("mnemonic") or name).upper()


def write_syntax(records: Records, op: Record) -> Iterator[str]:
    """Yields the op's syntax, and a sentence on the order of its clauses if it has several."""
    spelt = {
        name: spell_argument(records, name, records.get(constraint))
        for constraint, name in op["arguments"]["args"]
    }
    form: str = " ".join((op["assemblyFormat"] or op["syntax"]).split())
    # A directive `custom<...Clauses>` takes clauses in any order, each named as its attribute is.
    form, unordered = re.subn(
        r"custom<\w+Clauses>\((.*?)\)",
        lambda found: re.sub(r"\$(\w+),?", r"(`\1` $\1)?", str(found[1])),
        form,
    )
    form = re.sub(r"custom<RadiusClause>\((.*?)\)", r"(`radius` \1)?", form)
    form = re.sub(r"custom<SameType>.*|attr-dict|\^", "", form)
    form = re.sub(r"type\(\$\w+\)", "TYPE", form.replace("type(operands)", "OPERAND_TYPES"))
    form = re.sub(r"\$(\w+)", lambda found: spelt[found[1]], form).replace("`", "")
    form = " ".join(form.split()).replace(" ,", ",").replace(" )", ")")
    form, clauses = re.subn(r" (?=\(\w)", "\n    ", form)
    result = "%result = " if op["results"]["args"] else ""
    form = form.replace(" : ", "\n    : ")
    yield f"```text\n{result}sphere.{op['opName']} {form}\n```"
    if clauses > 1:
        yield f"The optional clauses {'may come in any' if unordered else 'must keep this'} order."


def write_ops(records: Records) -> Iterator[str]:
    ops = records.select("Sphere_Op", unless="Sphere_InternalOp")
    groups = [
        (section, members)
        for section in records.select("Sphere_Section")
        if (members := [op for op in ops if op["section"]["def"] == section["!name"]])
    ]
    yield from (f"{NOTICE}\n# Op reference", OPS_INTRODUCTION)
    yield write_table(
        ("Purpose", "Op", "What it does"),
        *(
            (
                link(section["title"]) if op is members[0] else "",
                link(f"`{op['opName']}`", f"sphere.{op['opName']}"),
                op["summary"],
            )
            for section, members in groups
            for op in members
        ),
    )
    yield from (NOTATION, "## Attributes", ATTRIBUTES_INTRODUCTION)
    attributes = records.select("Sphere_Attr", unless="Sphere_InternalAttr")
    for attribute in sorted(attributes, key=lambda record: record["cppClassName"]):
        yield from (f"### {attribute['cppClassName'].removesuffix('Attr')}", describe(attribute))
    for section, members in groups:
        yield from (f"## {section['title']}", describe(section))
        for op in members:
            yield from (f"### `sphere.{op['opName']}`", f"{op['summary']}.")
            yield from write_syntax(records, op)
            yield describe(op)


def write_passes(records: Records) -> Iterator[str]:
    passes = records.select("PassBase")
    yield from (f"{NOTICE}\n# Pass reference", PASSES_INTRODUCTION)
    index = ((link(f"`-{each['argument']}`"), each["summary"]) for each in passes)
    yield from (write_table(("Pass", "What it does"), *index), "## Passes")
    for each in passes:
        yield from (f"### `-{each['argument']}`", f"{each['summary']}.", describe(each))
        rows = [
            (
                f"`{option['argument']}`",
                "`{}`".format(option["defaultValue"].strip('"')) if option["defaultValue"] else "",
                option["description"],
            )
            for option in map(records.get, each["options"])
        ]
        if rows:
            yield write_table(("Option", "Default", "Meaning"), *rows)


def main(ops: Path, passes: Path, folder: Path) -> None:
    pages = {"ops.md": write_ops(Records(ops)), "passes.md": write_passes(Records(passes))}
    for name, blocks in pages.items():
        text = "\n\n".join(block.strip() for block in blocks if block)
        (folder / name).write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
