# Writes a digest of the contents of FILES to OUTPUT, as a C++ string.

set(all "")
foreach(path IN LISTS FILES)
  file(SHA256 ${path} digest)
  string(APPEND all ${digest})
endforeach()
string(SHA256 digest "${all}")
string(SUBSTRING ${digest} 0 12 digest)
file(WRITE ${OUTPUT} "\"${digest}\"\n")
