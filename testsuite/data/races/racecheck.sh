#!/bin/sh
# Lists the kernels of kernels.cu in which racecheck sees a hazard. It needs a GPU of sm_80 or later.
set -eu
program=$(mktemp)
trap 'rm -f "$program"' EXIT
nvcc -arch=native "$(dirname "$0")/kernels.cu" -o "$program"
compute-sanitizer --tool racecheck --print-limit 0 "$program" |
    sed -nE 's/.*Race reported between .* at (void |int )?([a-z_]+)<(\(int\))?([0-9])>.*/\2<\4>/p' |
    sed 's/^rotate</through_calls</' | sort -u
