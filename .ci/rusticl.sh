#!/usr/bin/env bash
# rusticl.sh FOLDER: unpacks Debian's Rusticl there, with every library that it needs, libc too.
# Debian 12's own crashes on many of the tests. This one comes from Debian 13's backports, by the
# system's mirror, and leaves the system as it is.
set -euo pipefail
folder=$1
rm -rf "$folder"
mkdir -p "$folder"/apt/{lists,archives}/partial

apt-get -qq update || true
# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
[ -n "$mirror" ] || {
    echo "rusticl.sh: apt has no Debian mirror" >&2
    exit 1
}
for suite in trixie trixie-backports; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
done >"$folder/apt/sources.list"

# With an empty status, apt takes nothing to be installed, and so fetches all dependencies.
touch "$folder/apt/status"
apt=(apt-get -qq -o "Dir::Etc::sourcelist=$folder/apt/sources.list" -o Dir::Etc::sourceparts=-
    -o "Dir::State=$folder/apt" -o "Dir::State::status=$folder/apt/status" -o "Dir::Cache=$folder/apt")
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends -t trixie-backports mesa-opencl-icd
for package in "$folder"/apt/archives/*.deb; do
    dpkg -x "$package" "$folder"
done
rm -r "$folder/apt"

# Rusticl looks here for Clang's headers, relative to Clang's library.
ln -s "$folder"/usr/lib/llvm-*/lib "$folder/usr/lib/lib"
echo "$folder"/usr/lib/*-linux-*/libRusticlOpenCL.so.1 >"$folder/rusticl.icd"
