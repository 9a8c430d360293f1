# Reads the C headers line by line, which is not how the binding's declarations.awk does it.
#
# With `language` c or f90, it writes to `output` a program that prints every constant, the size of
# every struct, and the offset and size of every member. Without, it is given the binding's sources
# after the headers, and fails unless they use every function and member. Sources name a variable
# after its struct, so that a use of halo_field_desc's `ghost` reads `field_desc%ghost`.

function fact(label, in_c, in_fortran) {
    if (language == "c") {
        facts = facts "    printf(\"" label " %d\\n\", (int)" in_c ");\n"
    } else {
        facts = facts "    print '(a, i0)', '" label " ', &\n      " in_fortran "\n"
    }
}

FILENAME !~ /\.h$/ {
    sub(/^ *!.*/, "")
    sources = sources " " $0
    next
}

{ sub(/^ *\* .*|\/\*.*/, "") }

match($0, /^ +HALO_[A-Z0-9_]+/) {
    name = $1
    sub(/,/, "", name)
    fact(name, name, name)
}

# The forms with options or a slice do all that these do.
/^HALO_API/ && !/MPI_Comm|halo_(hdf5_load|mpi_field_gather|field_read|field_write)\(/ {
    match($0, /[a-z0-9_]+\(/)
    needed["c_" substr($0, RSTART, RLENGTH - 1)] = 1
}

/^(typedef )?struct [a-z0-9_]+ [{]/ {
    struct = $(NF - 1)
    facts = facts (language == "c" ? "" : "  block\n    type(c_" struct "), target :: s\n")
    fact(struct, "sizeof(" struct ")", "c_sizeof(s)")
    next
}

struct != "" && /^[}]/ {
    facts = facts (language == "c" ? "" : "  end block\n")
    struct = ""
}

struct != "" && /;/ {
    sub(/[\[;)].*/, "")
    match($0, /[a-z0-9_]+$/)
    name = substr($0, RSTART)
    fact(struct "." name " at", "offsetof(" struct ", " name ")",
         "transfer(c_loc(s%" name "), 0_c_intptr_t) - transfer(c_loc(s), 0_c_intptr_t)")
    fact(struct "." name " takes", "sizeof((" struct " *)0)->" name, "c_sizeof(s%" name ")")
    # Users get these structs as they are, and the library fills a halo_call.
    if (struct !~ /^halo_(link|storage|bridge|message)$/ && struct name != "halo_callstruct_size") {
        needed[substr(struct, 6) "%" name] = 1
    }
}

END {
    if (language == "c") {
        print "#include <halo/halo_hdf5.h>\n#include <stdio.h>\n\nint main(void)\n{" > output
        print facts "}" > output
    } else if (language == "f90") {
        print "program facts\n  use halo_c\n  implicit none\n" facts "end program" > output
    } else {
        for (name in needed) {
            count++
            if (sources !~ "[^a-z0-9_]" name "[^a-z0-9_]") {
                print "src/fortran lacks " name
                lacking++
            }
        }
        print count - lacking " of " count " functions and members are bound"
        exit lacking > 0 || count == 0
    }
}
