"""Writes the enums, the structs of clauses and the methods of the C++ `Graph`."""

import re
import textwrap

from definitions import Argument, Definitions, Enum, Op


def to_camel_case(name: str) -> str:
    return re.sub(r"_(.)", lambda letter: letter[1].upper(), name)


def write_enums(definitions: Definitions, enums: list[Enum]) -> str:
    types = "".join(_write_enum(enum, definitions.describe(enum)) for enum in enums)
    return f"{types}namespace detail {{\n{''.join(map(_write_speller, enums))}}}\n"


def _write_enum(enum: Enum, comment: str) -> str:
    for case, keyword in enum.keywords.items():
        comment = comment.replace(f"`{keyword}`", f"`{case}`")
    cases = ", ".join(enum.keywords)
    return f"{_comment(comment, '')}enum class {enum.name} : uint8_t {{ {cases} }};\n\n"


def _write_speller(enum: Enum) -> str:
    form = f'"#sphere<{enum.mnemonic} {{}}>"' if enum.mnemonic else '"{}"'
    texts = ", ".join(map(form.format, enum.keywords.values()))
    return (
        f"inline std::string spellCase({enum.name} value) {{\n"
        f"  return std::array{{{texts}}}.at(size_t(value));\n}}\n"
    )


def write_clauses(definitions: Definitions) -> str:
    """Writes the structs. Their fields get their types from the first op that has them all."""
    structs: dict[str, str] = {}
    for op in definitions.ops:
        for clauses in (definitions.get(entry) for entry, _ in op.cpp or [] if entry):
            names = {name for _, name in clauses["fields"]["args"]}
            if (struct := clauses["!name"]) in structs or not names <= set(op.arguments):
                continue
            text = _comment(clauses["comment"], "") + f"struct {struct} {{\n"
            for comment, name in clauses["fields"]["args"]:
                argument = op.arguments[name]
                value = _initialise(argument).replace(" = {}", "{}")
                text += _comment(comment) + f"  {_type(argument)} {to_camel_case(name)}{value};\n"
            structs[struct] = text + "};\n"
    return "\n".join(structs.values())


def write_methods(definitions: Definitions) -> str:
    return "\n".join(_write_method(definitions, op) for op in definitions.ops if op.cpp is not None)


def _write_method(definitions: Definitions, op: Op) -> str:
    arguments = op.arguments.values()
    by_rule = sorted(arguments, key=lambda argument: (argument.is_optional, bool(argument.speller)))
    parameters: list[str] = []
    places: dict[str, str] = {}  # Where the body finds each argument.
    for entry, name in [*(op.cpp or []), *((None, argument.name) for argument in by_rule)]:
        if entry:
            struct = entry["def"]
            variable = struct[0].lower() + struct[1:]
            held = [n for _, n in definitions.get(entry)["fields"]["args"] if n in op.arguments]
            places |= {n: f"{variable}.{to_camel_case(n)}" for n in held}
            is_optional = all(op.arguments[n].is_optional for n in held)
            parameters.append(f"const {struct} &{variable}" + " = {}" * is_optional)
        elif name not in places:
            places[name] = to_camel_case(name)
            kind = _type(op.arguments[name])
            passed = f"const {kind} &" if re.search("vector|Basis|Points", kind) else f"{kind} "
            parameters.append(passed + places[name] + _initialise(op.arguments[name]))
    operands = ", ".join(places[a.name] for a in arguments if not a.speller)
    setters = "".join(_set(a, places[a.name]) for a in arguments if a.speller)
    opening = f"  Value {to_camel_case(op.name)}("
    declared = f",\n{' ' * len(opening)}".join([*parameters, "Where where = Where::current()"])
    return (
        f"{_comment(op.describe(op.cpp_comment))}{opening}{declared}) {{\n"
        f"    Attributes attributes;\n{setters}"
        f'    return op("sphere.{op.name}", list({operands}), attributes.text, where);\n  }}\n'
    )


def _set(argument: Argument, place: str) -> str:
    if argument.speller == "flag":
        return f'    attributes.setFlag("{argument.name}", bool({place}));\n'
    return f'    attributes.set("{argument.name}", {place});\n'


def _type(argument: Argument) -> str:
    may_be_empty = argument.is_optional and argument.default is None
    return f"std::optional<{argument.cpp}>" if may_be_empty else argument.cpp


def _initialise(argument: Argument) -> str:
    return f" = {argument.default or '{}'}" * argument.is_optional


def _comment(text: str | None, indent: str = "  ") -> str:
    # Doxygen misreads code that is broken across lines, so its spaces are hidden from the wrapping.
    paragraphs = re.sub("`.*?`", lambda code: code[0].replace(" ", "\0"), text or "").split("\n\n")
    filled = (textwrap.fill(part, 94, break_on_hyphens=False) for part in paragraphs)
    lines = "\n\n".join(filled).replace("\0", " ").splitlines()
    return "".join(f"{indent}/// {line}".rstrip() + "\n" for line in lines)
