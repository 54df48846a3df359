# shellcheck shell=bash disable=SC2034,SC2086
# The steps and the settings that the examples share. Each example sources this file.
# README.md lists the variables that change what they do.
set -euo pipefail

CHECKOUT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
RECIPES=${RECIPES:-$CHECKOUT/preprocess}
RUNS=${RUNS:-runs}
HARDWARE=${HARDWARE---fp16 --distributed-world-size 4}
EXTRA_TRAIN_FLAGS=("$@")

PLUGIN=(--user-dir "$CHECKOUT/fairseq_caar" --task document_translation)
SENTENCE_LEVEL=(--no-caar --context-size 0)
RECOMMENDED=(--lr 7e-4 --lr-scheduler inverse_sqrt --warmup-updates 4000 --clip-norm 1)
FINE_TUNING=(--lr 2e-4 --lr-scheduler inverse_sqrt --warmup-updates 500 --clip-norm 1)

# prepare_files NAME FLAGS...: make $DATA unless it is there. Later steps work in $WORK beside it.
prepare_files() {
    WORK=$RUNS/$1
    DATA=$WORK/data
    shift
    [[ -f $DATA/caar.json ]] || caar prepare --out "$DATA" "$@" ${PREPARE_FLAGS-}
}

# prepare RECIPE FLAGS...
prepare() {
    prepare_files "$@" --recipe "$RECIPES/$1.yaml"
}

# train SYSTEM FLAGS...: train into $WORK/SYSTEM, or carry on from the last checkpoint there.
train() {
    fairseq-train "$DATA" "${PLUGIN[@]}" --save-dir "$WORK/$1" --arch transformer_caar \
        --criterion attention_regularized_cross_entropy --label-smoothing 0.1 \
        --optimizer fused_adam --adam-betas '(0.9, 0.98)' --weight-decay 1e-4 \
        --eval-bleu --eval-bleu-args '{"beam": 4}' --max-tokens-valid 4096 \
        --best-checkpoint-metric bleu --maximize-best-checkpoint-metric --patience 5 \
        --no-epoch-checkpoints --keep-interval-updates 1 \
        $HARDWARE "${@:2}" ${EXTRA_TRAIN_FLAGS[@]+"${EXTRA_TRAIN_FLAGS[@]}"}
}

# train_both PREFIX FLAGS...: the plain Transformer and CAAR, as PREFIXbaseline and PREFIXcaar.
train_both() {
    train "${1}baseline" "${@:2}" "${SENTENCE_LEVEL[@]}"
    train "${1}caar" "${@:2}"
}

# train_published TOKENS EPOCHS: CAAR's published set-up, with TOKENS a batch on each of four GPUs.
train_published() {
    local updates
    updates=$(python "$CHECKOUT/examples/count_updates.py" "$DATA" --max-tokens "$1" --epochs "$2")
    train_both published_ --max-tokens "$1" --max-epoch "$2" \
        --lr 5e-4 --lr-scheduler polynomial_decay --warmup-updates 4000 \
        --total-num-update "$updates" --dropout 0.1 --share-all-embeddings \
        --eval-tokenized-bleu --eval-bleu-lowercase --relevance-rank 0
}

# score SPLIT SYSTEM...: translate with each best checkpoint, and test the others against the first.
score() {
    local split=$1 system outputs=()
    for system in "${@:2}"; do
        outputs+=("$WORK/$system.$split.out")
        fairseq-generate "$DATA" "${PLUGIN[@]}" --path "$WORK/$system/checkpoint_best.pt" \
            --gen-subset "$split" --beam 4 ${GENERATE_FLAGS-} >"$WORK/$system.$split.out"
    done
    caar score --ref "$DATA/$split.references" ${SCORE_FLAGS-} "${outputs[@]}"
}
