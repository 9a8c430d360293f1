# A fenced block after `<!-- from PATH -->` must have all its lines in PATH, indentation aside.
# Every C block must have such a marker. PATH starts at the repository's root.
function trim(text) {
    gsub(/^[ \t]+|[ \t\r]+$/, "", text)
    return text
}

function complain(message) {
    print FILENAME ":" FNR ": " message
    failed = 1
}

function load(path,    line, count) {
    split("", lines)
    while ((getline line < path) > 0) {
        lines[trim(line)] = 1
        count++
    }
    close(path)
    return count
}

FNR == 1 { fenced = 0; source = "" }
{ text = trim($0) }

fenced && text ~ /^```+$/ { fenced = 0; source = ""; next }
fenced {
    if (source != "" && text != "" && !(text in lines)) {
        complain("not in " source ": " text)
    }
    next
}

text ~ /^```/ {
    fenced = 1
    if (source == "" && tolower(text) ~ /^```+ *c( |$)/) {
        complain("a C block needs <!-- from PATH --> before it")
    }
    next
}

text != "" && source != "" {
    complain("no block follows the marker for " source)
    source = ""
}

text ~ /^<!-- from [^ ]+ -->$/ {
    source = $3
    if (source ~ /\.md$/ || !load(source)) {
        complain(source " is not a source file")
    }
}

END { exit failed }
