# One change at a time to the published CAAR, for choosing on validation data. Each system continues
# a one-epoch Transformer for 400 updates, on the same batches unless its runs differ.
data: runs/study/europarl
flags: >-
  --arch transformer_caar_small --share-all-embeddings --dropout 0.1 --label-smoothing 0.1
  --adam-betas '(0.9, 0.98)' --weight-decay 1e-4 --clip-norm 1 --max-tokens 2048
  --lr-scheduler polynomial_decay
checkpoint: last  # the learning rate ends at zero, and every system has then had the same budget

systems:
  base:
    flags: >-
      --no-caar --context-size 0 --lr 2e-3 --max-epoch 1 --total-num-update 4024
      --warmup-updates 536

  literal:
    start: base
    flags: --lr 5e-4 --warmup-updates 50 --max-update 400 --relevance-rank 0 --run-length 13
    seeds: [2]
  bilinear: {like: literal, flags: --relevance-rank 32, seeds: [2]}
  short_runs: {like: literal, flags: --run-length 4, seeds: [2]}
  all_layers: {like: literal, flags: --caar-layers all, seeds: [2]}
  two_context_layers: {like: literal, flags: --context-layers 2, seeds: [2]}
  target_context: {like: literal, flags: --context-side both, seeds: [2]}
  coword_dropout: {like: literal, flags: --coword-dropout 0.1, seeds: [2]}
  no_alignment: {like: literal, flags: --alignment-weight 0, seeds: [2]}
  one_aligned_head: {like: literal, flags: --alignment-heads 1, seeds: [2]}

  transformer: {like: literal, flags: --no-caar --context-size 0 --run-length 1, seeds: [2]}
  transformer_long_runs: {like: transformer, flags: --run-length 13, seeds: [2]}
  transformer_aligned: {like: transformer, flags: --alignment-weight 0.05, seeds: [2]}

tables:
  Changes:
    [literal, bilinear, short_runs, all_layers, two_context_layers, target_context, coword_dropout,
     no_alignment, one_aligned_head]
  Without context: [transformer, transformer_long_runs, transformer_aligned, literal]

metrics: [bleu, chrf]
