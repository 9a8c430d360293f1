#!/usr/bin/env bash
# abi.sh [--update]: compares the libraries' functions, public structs and enums with the baseline
# in abi/, or rewrites the baseline. It never records one that breaks the last.
set -euo pipefail
cd "$(dirname "$0")/../.."
[[ $# -eq 0 || $* == --update ]] || {
    echo "usage: abi.sh [--update]" >&2
    exit 2
}

build=build/abi
CC=gcc cmake -S . -B $build --log-level=WARNING -DCMAKE_BUILD_TYPE=Debug -DHALO_BUILD_TOOLS=OFF \
    -DHALO_BUILD_EXAMPLES=OFF -DHALO_BUILD_TESTS=OFF -DHALO_WITH_FORTRAN=OFF \
    -DCMAKE_C_FLAGS="-ffile-prefix-map=$PWD=."
cmake --build $build --target halo halo_mpi halo_hdf5 >$build/log || {
    cat $build/log
    exit 1
}

# By their paths, since --headers-dir would also take private headers with the same names.
headers=()
for header in ./include/halo/*.h; do
    headers+=(--header-file "$header")
done

status=0
for library in libhalo libhalo_mpi libhalo_hdf5; do
    baseline=tests/package/abi/$library.abi
    abidw "${headers[@]}" --drop-private-types --drop-undefined-syms \
        --exported-interfaces-only --no-corpus-path --no-comp-dir-path --no-show-locs \
        --no-architecture --no-elf-needed --no-parameter-names --type-id-style hash \
        --out-file $build/$library.abi $build/lib/$library.so
    if grep -q "name='hl_" $build/$library.abi; then
        echo "abidw has taken private types of $library for public ones."
        status=1
    elif [ ! -e $baseline ] && [ $# -eq 1 ]; then
        cp $build/$library.abi $baseline
    elif [ ! -e $baseline ]; then
        echo "$library has no baseline. To record one, run: $0 --update"
        status=1
    elif ! awk -f tests/package/abi_grew.awk $baseline $build/$library.abi; then
        echo "$library breaks programs that were built against its baseline."
        status=1
    elif [ $# -eq 1 ]; then
        cp $build/$library.abi $baseline
    elif ! abidiff --harmless --leaf-changes-only $baseline $build/$library.abi; then
        echo "$library has grown. To record that, run: $0 --update"
        status=1
    fi
done
exit $status
