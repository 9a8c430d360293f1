# Translates the C headers into two Fortran modules: halo_f_constants, and halo_c, which has every
# struct and function under its name with `c_` before it. It knows only the C that the headers use,
# and fails on any other. `output` is the file to write.

function fail(message) {
    print "declarations.awk: " message > "/dev/stderr"
    exit 1
}

function trim(text) {
    gsub(/^ +| +$/, "", text)
    return text
}

# Splits a member or parameter into the globals `base`, `stars`, `name` and `shape`.
function parse(text,    words, count) {
    shape = ""
    while (match(text, /\[[0-9]+\]/)) {
        shape = substr(text, RSTART + 1, RLENGTH - 2) (shape == "" ? "" : ", ") shape
        text = substr(text, 1, RSTART - 1) substr(text, RSTART + RLENGTH)
    }
    text = " " text
    stars = gsub(/\*/, " ", text)
    gsub(/ const /, " ", text)
    if (split(text, words, " ") != 2) {
        fail("cannot read the declaration '" trim(text) "'")
    }
    base = words[1]
    name = words[2]
}

function parsed_type() {
    if (stars == 0 && !(base in types)) {
        fail("'" name "' has the unknown type '" base "'")
    }
    return stars > 0 ? "type(c_ptr)" : types[base]
}

# Not Fortran's enumerators, whose kind need not be the default one.
function translate_enum(body,    count, i, items, terms, given, value) {
    value = 0
    count = split(body, items, ",")
    for (i = 1; i <= count; i++) {
        if (items[i] !~ /^ *[A-Z0-9_]+( = [0-9]+( << [0-9]+)?)? *$/) {
            fail("cannot read the constant '" trim(items[i]) "'")
        }
        given = split(items[i], terms, /=|<</)
        value = given == 3 ? terms[2] * 2 ^ terms[3] : given == 2 ? terms[2] + 0 : value + (i > 1)
        constants = constants "  integer, parameter :: " trim(terms[1]) " = " value "\n"
    }
}

# Every member starts as zero, which is its default.
function translate_struct(tag, body,    count, i, members, type, zero) {
    structs = structs "  type, bind(c) :: c_" tag "\n"
    count = split(body, members, ";")
    for (i = 1; i < count; i++) {
        if (match(members[i], /\(\*[a-z_]+\)/)) {
            members[i] = "halo_function " substr(members[i], RSTART + 2, RLENGTH - 3)
        }
        parse(members[i])
        type = parsed_type()
        zero = type ~ /^logical/ ? ".false." : type ~ /^type/ ? "c_" base "()" : "0"
        zero = type == "type(c_ptr)" ? "c_null_ptr" : type ~ /funptr/ ? "c_null_funptr" : zero
        structs = structs "    " type " :: " name (shape == "" ? "" : "(" shape ")") " = " zero "\n"
        if (name == "struct_size") {
            sized[tag] = 1
        }
    }
    structs = structs "  end type\n"
    types[tag] = "type(c_" tag ")"
}

# Descriptors, infos and places for a handle go by reference. Other pointers may have to be NULL.
function translate_function(head, list,    count, i, parameters, names, body, kind) {
    count = list == "void" ? 0 : split(list, parameters, ",")
    for (i = 1; i <= count; i++) {
        parse(parameters[i])
        stars += shape != ""
        names = names (i > 1 ? ", " : "") name
        if (stars == 1 && base in sized) {
            body = body "      " types[base] " :: " name "\n"
        } else if (parameters[i] ~ /\*\*/) {
            body = body "      type(c_ptr) :: " name "\n"
        } else {
            body = body "      " parsed_type() ", value :: " name "\n"
        }
    }
    parse(head)
    kind = base == "void" && stars == 0 ? "subroutine" : "function"
    if (kind == "function") {
        body = body "      " parsed_type() " :: c_" name "\n"
    }
    functions = functions "    " kind " c_" name "(" names ") &\n        bind(c, name='" name \
        "')\n      import\n" body "    end " kind "\n"
}

function translate(statement,    pieces, words, count) {
    split(statement, pieces, /[{}]/)
    count = split(pieces[1], words, " ")
    if (statement ~ /^(typedef )?enum.*[{]/) {
        translate_enum(pieces[2])
        types[words[count]] = "integer(c_int)"
    } else if (statement ~ /^(typedef )?struct.*[{]/) {
        translate_struct(words[count], pieces[2])
    } else if (statement ~ /MPI_Comm/) {
        # Fortran has no such type, and calls the function's twin that takes an MPI_Fint.
    } else if (sub(/^HALO_API /, "", statement)) {
        split(statement, pieces, /[()]/)
        translate_function(pieces[1], pieces[2])
    } else if (statement !~ /^typedef (struct|union halo_scalar|halo_status \(\*halo_function)/) {
        fail("cannot read '" statement "'")
    }
}

BEGIN {
    types["int"] = types["MPI_Fint"] = "integer(c_int)"
    types["uint32_t"] = "integer(c_int32_t)"
    types["int64_t"] = types["uint64_t"] = types["halo_scalar"] = "integer(c_int64_t)"
    types["size_t"] = "integer(c_size_t)"
    types["double"] = "real(c_double)"
    types["bool"] = "logical(c_bool)"
    types["halo_function"] = "type(c_funptr)"
    types["cl_device_id"] = types["cl_context"] = types["cl_command_queue"] = "type(c_ptr)"
    types["cl_mem"] = "type(c_ptr)"
}

# Fortran ignores case, so HALO_VERSION would be the function halo_version.
$1 == "#define" && $2 == "HALO_VERSION" {
    constants = constants "  integer, parameter :: HALO_MODULE_VERSION = " $3 "\n"
}

/^#ifdef __cplusplus/, /^#endif/ { next }
/^#/ { next }

{
    line = (in_comment ? "/*" : "") $0
    gsub(/\/\*([^*]|\*+[^*\/])*\*+\//, "", line)
    in_comment = sub(/\/\*.*/, "", line)
    pending = pending " " line
    if (pending ~ /; *$/ && (pending !~ /[{]/ || pending ~ /[}]/)) {
        gsub(/ +/, " ", pending)
        statements[++statement_count] = trim(pending)
        pending = ""
    }
}

END {
    for (n = 1; n <= statement_count; n++) {
        translate(statements[n])
    }
    print "! Written by declarations.awk from the C headers." > output
    print "module halo_f_constants\n  implicit none\n" constants "end module\n" > output
    print "module halo_c\n  use, intrinsic :: iso_c_binding\n  use halo_f_constants" > output
    print "  implicit none\n" structs "  interface\n" functions "  end interface" > output
    print "end module" > output
}
