# Turns the Markdown of mlir-tblgen into the pages of docs/. Run with -P in the folder that has it.

set(notice "<!-- Generated from TableGen by `make docs`. -->\n")
file(READ attributes.inc.md attributes)
file(READ ops.inc.md ops)
file(READ passes.inc.md passes)

# Keeps each entry's title, summary and description. The rest describes C++ classes.
function(keep_prose variable)
  string(REGEX REPLACE "<!--[^\n]*\n" "" text "${${variable}}")
  string(REGEX REPLACE " \\(:*sphere::[A-Za-z0-9]+\\)" "" text "${text}")
  string(REGEX REPLACE "Syntax:\n\n```\n([^`]|`[^`]|``[^`])*```\n" "" text "${text}")
  string(REGEX REPLACE "\n(Traits|Interfaces|Effects): [^\n]*\n" "" text "${text}")
  string(REGEX REPLACE "#### [A-Za-z]+:\n\n([<|][^\n]*\n)+" "" text "${text}")
  string(REGEX REPLACE "### [A-Za-z]+\n+_[^\n]+\n+Enum cases:\n([*][^\n]*\n)+" "" text "${text}\n")
  string(REGEX REPLACE "### ([A-Za-z]+)Attr" "### \\1" text "${text}")
  string(REGEX REPLACE "\n\n\n+" "\n\n" text "${text}")
  string(STRIP "${text}" text)
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

keep_prose(attributes)
keep_prose(ops)
keep_prose(passes)
file(WRITE ops.md "${notice}# Op reference\n\n[Graphs](graphs.md) covers functions, names and "
     "elementwise ops.\n\n## Attributes\n\n${attributes}\n\n## Ops\n\n${ops}\n")
file(WRITE passes.md "${notice}# Pass reference\n\n`sphere-opt --sphere-pipeline` runs all of these; "
     "[Architecture](architecture.md) gives their order.\nThe flags are public. The primitives and "
     "kernels that they print are internal.\n\n## Passes\n\n${passes}\n")
