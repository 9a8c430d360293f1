# awk -f abi_grew.awk OLD.abi NEW.abi: fails unless NEW only adds to OLD. Each file is flattened into
# sentences, such as "halo_link.to is uint32_t at bit 32", and NEW must still have all of OLD's.
function attribute(key) {
    return match($0, " " key "='[^']*'") ? substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 4) : ""
}

# The ids of types are not stable, so a type is spelled out from the ids that follow each "@".
function spell(file, text) {
    while (match(text, /@[0-9a-f]+/)) {
        text = substr(text, 1, RSTART - 1) type[file, substr(text, RSTART + 1, RLENGTH - 1)] \
            substr(text, RSTART + RLENGTH)
    }
    return text
}

function complain(message) {
    print message
    failed = 1
}

FNR == 1 { file++ }
{ name = attribute("name"); id = attribute("id"); of = "@" attribute("type-id") }
name != "" && id != "" { type[file, id] = name }
/<pointer-type-def/ { type[file, id] = of "*" }
/<qualified-type-def/ { type[file, id] = of }
/<array-type-def/ { type[file, id] = of "[" attribute("size-in-bits") " bits]" }
/<typedef-decl name='halo_/ { said[file, name " stands for " of] }
/<enumerator/ { said[file, name " is " attribute("value")] }

/<function-(decl|type)/ { function_name = name; function_id = id; parameters = "" }
/<parameter/ { parameters = parameters " " of }
/<return/ && function_name != "" { said[file, function_name " takes" parameters " and returns " of] }
/<return/ && function_name == "" { type[file, function_id] = of "(" parameters " )" }

/<(class|union)-decl.*size-in-bits/ { owner = name; bits[file, owner] = attribute("size-in-bits") + 0 }
/<data-member/ { offset = attribute("layout-offset-in-bits") + 0 }
/<var-decl/ { said[file, owner "." name " is " of " at bit " offset] }
/<var-decl/ && file == 1 { old[owner "." name] }
/<var-decl/ && file == 2 && (1, owner) in bits && !(owner "." name in old) {
    if (!(owner ".struct_size" in old)) {
        complain(owner "." name " is new, but " owner " has no struct_size")
    } else if (offset < bits[1, owner]) {
        complain(owner "." name " is new, but lies within the old size of " owner)
    }
}

END {
    for (key in said) {
        split(key, pair, SUBSEP)
        holds[pair[1], spell(pair[1], pair[2])]
    }
    for (key in holds) {
        split(key, pair, SUBSEP)
        if (!((2, pair[2]) in holds)) {
            complain("no longer true: " pair[2])
        }
    }
    exit failed
}
