#!/usr/bin/env bash
# Runs the CUDA tests, the GPU benchmarks and the base-size study, with no package index.
#
#   scripts/gpu.sh pack DATA [SET...]   where there is an index: packs wheels, a folder from
#                                       `caar prepare --align`, and contrastive sets
#   scripts/gpu.sh [STEP...] [-- ARGUMENT...]
#                                       on the GPU: some of "test speed study" (default: all)
#
# That machine needs Python 3.12 on x86-64, with torch, Numba, SciPy, scikit-learn, sacreBLEU,
# PyYAML, requests, tqdm and pytest. The arguments go to `caar compare`. The same command carries on
# where it stopped.
#
# PACK     the folder to copy along with the checkout (default: build/gpu)
# RESULTS  receives the logs and reports (default: runs/gpu/results)
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
pack=$(realpath --canonicalize-missing "${PACK:-build/gpu}")
results=$(realpath --canonicalize-missing "${RESULTS:-runs/gpu/results}")
work=$checkout/runs/gpu

# What the plugin and its tests need beyond the packages above and their own dependencies.
WHEELS=(
    annotated-types anyascii bitarray cffi click et_xmlfile fairseq-fixed hydra-core mock omegaconf
    openpyxl platformdirs pooch psutil pycparser pydantic pydantic_core sacremoses subword-nmt
    typing-inspection typing_extensions
)

usage() { sed -n '2,/^set /s/^# \?//p' "$checkout/scripts/gpu.sh" >&2 && exit 2; }

pack() {
    local options=(--quiet --no-deps --constraint constraints.txt) staged set
    [ -f "$1/caar.json" ] || { echo "$1 is no folder from \`caar prepare\`" >&2 && exit 2; }
    rm -rf "$pack/wheels"
    python3 -m pip download "${options[@]}" --dest "$pack/wheels" --only-binary=:all: \
        --python-version 3.12 --platform manylinux2014_x86_64 --platform manylinux_2_28_x86_64 \
        "${WHEELS[@]}"
    # It is pure Python, but is published only as source.
    python3 -m pip wheel "${options[@]}" --wheel-dir "$pack/wheels" antlr4-python3-runtime

    # Laid out as base_size_study.yaml names them.
    staged=$(mktemp --directory)
    mkdir -p "$staged/runs/study" "$staged/corpora/contrastive"
    ln -s "$(realpath "$1")" "$staged/runs/study/europarl"
    for set in "${@:2}"; do ln -s "$(realpath "$set")" "$staged/corpora/contrastive/"; done
    tar --create --xz --dereference --file "$pack/data.tar.xz" --directory "$staged" .
    rm -r "$staged"
    du --summarize --human-readable "$pack"
}

unpack() {
    mkdir -p "$work" "$results"
    if [ ! "$work/unpacked" -nt "$pack/data.tar.xz" ]; then
        python3 -m pip install --quiet --no-index --no-deps --upgrade --target "$work/site" \
            "$pack"/wheels/*.whl
        tar --extract --file "$pack/data.tar.xz" --directory "$work"
        touch "$work/unpacked"
    fi
    export PYTHONPATH=$work/site:$checkout PATH=$work/site/bin:$PATH PYTHONUNBUFFERED=1
}

step_test() { python3 -m pytest -p no:cacheprovider -m cuda tests/gpu tests/training; }

step_speed() {
    python3 benchmarks/speed.py "$work/runs/study/europarl" --out "$work/speed" --fp16 \
        --only training
}

step_study() {
    cd "$work"
    local status=0
    python3 -m fairseq_caar compare "$checkout/examples/europarl_en_fr/base_size_study.yaml" \
        --out runs/study/results "${arguments[@]}" || status=$?
    find runs/study/results -maxdepth 1 \( -name 'report.*' -o -name 'validation.*' \) \
        -exec cp {} "$results" \;
    return $status
}

if [ "${1:-}" = pack ]; then
    [ $# -gt 1 ] || usage
    pack "${@:2}"
    exit
fi

steps=()
arguments=()
while [ $# -gt 0 ]; do
    case $1 in
    test | speed | study) steps+=("$1") && shift ;;
    --) arguments=("${@:2}") && break ;;
    *) usage ;;
    esac
done
[ ${#steps[@]} -gt 0 ] || steps=(test speed study)

# Without one the tests would skip, and the rest would pass off a CPU's figures as a GPU's.
python3 -c "import sys, torch; torch.cuda.is_available() or sys.exit('there is no GPU here')"
unpack
status=0
for step in "${steps[@]}"; do
    echo "== $step" >&2
    ("step_$step") 2>&1 | tee "$results/$step.log" || status=1
done
exit $status
