# Writes SOURCE into HEADER as the C string NAME. Every byte is escaped, so any text is safe.
file(READ "${SOURCE}" bytes HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
string(REPLACE "'\\x0a'," "'\\x0a',\n" bytes "${bytes}")
file(WRITE "${HEADER}" "static const char ${NAME}[] = {\n${bytes}0};\n")
