# The main question of study.yaml, in about an hour on two cores. README.md has the commands.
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
  aligned_from_scratch: {like: base, flags: --alignment-weight 0.05}
  caar_from_scratch:
    flags: --lr 2e-3 --max-epoch 1 --total-num-update 4024 --warmup-updates 536

  caar: {start: base, flags: --lr 5e-4 --warmup-updates 50 --max-update 400, seeds: [2]}
  transformer: {like: caar, flags: --no-caar --context-size 0, seeds: [2]}
  transformer_aligned: {like: transformer, flags: --alignment-weight 0.05, seeds: [2]}

tables:
  Continued: [transformer, transformer_aligned, caar]
  From scratch: [base, aligned_from_scratch, caar_from_scratch]

tests:
  europarl: {split: test}
metrics: [bleu, chrf, pronoun_f]
