# The methods and ablations of study.yaml, on a budget that two cores can afford. Each continues a
# one-epoch Transformer on an eighth of the documents. README.md has the commands.
data: runs/study/europarl-eighth
flags: >-
  --arch transformer_caar_small --share-all-embeddings --dropout 0.1 --label-smoothing 0.1
  --adam-betas '(0.9, 0.98)' --weight-decay 1e-4 --clip-norm 1 --max-tokens 2048
  --lr-scheduler polynomial_decay --max-epoch 1
checkpoint: last  # the learning rate ends at zero, and every system has then had the same budget

systems:
  base:
    data: runs/study/europarl
    flags: --no-caar --context-size 0 --lr 2e-3 --total-num-update 4024 --warmup-updates 536

  caar: {start: base, flags: --lr 5e-4 --warmup-updates 50}
  transformer: {like: caar, flags: --no-caar --context-size 0}

  no_module: {like: caar, flags: --no-caar}
  no_phrase_context: {like: caar, flags: --no-phrase-context}
  no_gate: {like: caar, flags: --no-gate}
  no_context_encoder: {like: caar, flags: --no-context-encoder}
  caar_no_alignment: {like: caar, flags: --alignment-weight 0}

  caar_language_model: {like: caar, flags: --use-language-model}
  caar_tags: {like: caar, flags: --use-tags}
  caar_dynamic_window: {like: caar, flags: --dynamic-window 3}

  ct: {like: caar, flags: --arch transformer_ct}
  dca: {like: caar, flags: --arch transformer_dca}
  concat: {like: caar, flags: --arch transformer_concat}
  lst: {like: caar, flags: --arch transformer_lst}
  han: {like: caar, flags: --arch transformer_han}
  cadec: {like: caar, flags: --arch transformer_cadec}

tables:
  Methods: [transformer, base, caar, ct, dca, concat, lst, han, cadec]
  Changes to CAAR:
    [caar, no_module, no_phrase_context, no_gate, no_context_encoder, caar_no_alignment,
     caar_language_model, caar_tags, caar_dynamic_window]

tests:
  europarl: {split: test}
metrics: [bleu, chrf, length]
