#!/usr/bin/env bash
# Installs the project in several environments, uses it from another folder, and runs the tests.
#
#   scripts/matrix.sh [ENVIRONMENT...] [-- PYTEST_ARGUMENT...]
#
#   3.10  the last commit by its git URL, beside upstream fairseq and its torch from conda-forge,
#         with each dependency at its lower bound in setup.py
#   3.11  what `make` builds: constraints.txt, and a link to the checkout
#   3.12  a built wheel, with the newest of everything that pip finds
#
# MATRIX  where the environments are kept between runs (default: build/matrix)
# STEPS   some of "install train demo test" (default: all)
# CONDA   micromamba (default), mamba or conda
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
root=$(realpath --canonicalize-missing "${MATRIX:-build/matrix}")
export OMP_NUM_THREADS=1

create() {
    [ -x "$prefix/bin/python" ] ||
        "${CONDA:-micromamba}" create --yes --quiet --prefix "$prefix" \
            --override-channels --channel conda-forge pip "$@"
}

pip_install() { "$prefix/bin/python" -m pip install --quiet --no-compile "$@"; }

# The version number stays from run to run, so pip would keep an earlier copy.
install_plugin() {
    "$prefix/bin/python" -m pip uninstall --quiet --yes fairseq_caar
    pip_install "fairseq_caar[test] @ $1" "${@:2}"
}

# Builds the source archive and the wheel from that, so that stale files in build/ never get in.
build_wheel() {
    pip_install build
    "$prefix/bin/python" -m build --outdir "$scratch" . >"$scratch/build.log" 2>&1 ||
        { cat "$scratch/build.log" && false; }
    wheel=$(echo "$scratch"/*.whl)
}

# "name>=1.2" becomes name==1.2.*
lower_bounds() { grep -oE '"[A-Za-z0-9_-]+>=[0-9.]+' setup.py | sed 's/"//; s/>=\(.*\)/==\1.*/'; }

step_install() {
    case $name in
    3.10)
        create python=3.10 fairseq pytorch-cpu
        lower_bounds >"$scratch/oldest.txt"
        install_plugin "git+file://$checkout" --constraint "$scratch/oldest.txt"
        "$prefix/bin/python" - <<'PYTHON'
from importlib import metadata

owners = set(metadata.packages_distributions()["fairseq"])
assert owners == {"fairseq"}, f"fairseq comes from {owners}"
for name in ("fairseq", "torch"):
    installer = metadata.distribution(name).read_text("INSTALLER").strip()
    assert installer == "conda", f"{installer} replaced {name}"
PYTHON
        ;;
    3.11)
        make PYTHON=python3.11 VENV="$prefix" "$prefix/.dev"
        ;;
    3.12)
        create python=3.12
        build_wheel
        install_plugin "file://$wheel"
        ;;
    esac
    "$prefix/bin/python" -m pip list 2>/dev/null | grep -iE '^(fairseq|torch |numpy|sacrebleu)'
}

step_train() {
    cd "$scratch"
    "$prefix/bin/fairseq-train" "$checkout/tests/stored/version-1/data" --user-dir fairseq_caar \
        --task document_translation --arch transformer_caar_small --encoder-embed-dim 32 \
        --criterion attention_regularized_cross_entropy --optimizer fused_adam --lr 1e-3 \
        --max-tokens 400 --max-update 2 --cpu >train.log 2>&1 || { cat train.log && false; }
    echo "It is red." | "$prefix/bin/caar" translate --model checkpoints/checkpoint_last.pt |
        wc -l | grep -qx 1
}

step_demo() {
    cd "$scratch"
    rm -rf "$prefix/demo"
    "$prefix/bin/caar" demo --out "$prefix/demo"
}

step_test() { PATH=$prefix/bin:$PATH pytest -p no:cacheprovider "${pytest_arguments[@]}"; }

names=()
pytest_arguments=(--numprocesses auto --dist loadfile)
while [ $# -gt 0 ]; do
    case $1 in
    3.10 | 3.11 | 3.12) names+=("$1") && shift ;;
    --) pytest_arguments=("${@:2}") && break ;;
    *) sed -n '2,/^set /s/^# \?//p' "$checkout/scripts/matrix.sh" >&2 && exit 2 ;;
    esac
done
[ ${#names[@]} -gt 0 ] || names=(3.10 3.11 3.12)

scratch_root=$(mktemp --directory)
trap 'rm -rf "$scratch_root"' EXIT
results=()
status=0
for name in "${names[@]}"; do
    prefix=$root/$name scratch=$scratch_root/$name result=passed
    mkdir -p "$scratch"
    for step in ${STEPS:-install train demo test}; do
        echo "== $name: $step" >&2
        # Not `if (...)`, inside which bash would ignore set -e.
        set +e
        (set -e && "step_$step")
        code=$?
        set -e
        [ $code = 0 ] || { result="failed at $step" status=1 && break; }
    done
    results+=("$name: $result")
done
printf '%s\n' "${results[@]}"
exit $status
