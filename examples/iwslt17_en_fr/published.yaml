# IWSLT17 English-French: CAAR's table of baselines and its ablation table, in the published set-up.
# README.md has the commands. A run takes one GPU, and sums four batches as four GPUs would.
data: runs/iwslt17_en_fr/annotated
flags: >-
  --arch transformer_caar --share-all-embeddings --dropout 0.1 --label-smoothing 0.1
  --adam-betas '(0.9, 0.98)' --weight-decay 1e-4
  --lr 5e-4 --lr-scheduler polynomial_decay --warmup-updates 4000
  --max-tokens 512 --update-freq 4 --max-epoch 30 --patience 5
  --eval-bleu --eval-bleu-args '{"beam": 4}' --eval-tokenized-bleu --eval-bleu-lowercase
  --best-checkpoint-metric bleu --maximize-best-checkpoint-metric --max-tokens-valid 4096

systems:
  transformer: {flags: --no-caar --context-size 0, seeds: [1, 2, 3]}
  caar: {flags: --relevance-rank 0, seeds: [1, 2, 3]}  # the published formulas
  rnnsearch: {flags: --arch lstm_caar --no-caar --context-size 0}
  lstm_caar: {flags: --arch lstm_caar}
  ct: {flags: --arch transformer_ct}
  dca: {flags: --arch transformer_dca}
  # Without refinement the gate mixes two equal vectors, so no_module is that ablation too.
  no_module: {like: caar, flags: --no-caar}
  no_phrase_context: {like: caar, flags: --no-phrase-context}
  no_gate: {like: caar, flags: --no-gate}
  no_context_encoder: {like: caar, flags: --no-context-encoder}

tables:
  Baselines: [transformer, rnnsearch, ct, dca, lstm_caar, caar]
  Ablations: [caar, no_module, no_phrase_context, no_gate, no_context_encoder]

tests:
  tst2015: {split: tst2015}
  tst2017: {split: test}
metrics: [bleu, moses_bleu, meteor, ter, chrf]
