# study.yaml at the base size, for a GPU: larger batches, and lower learning rates.
data: runs/study/europarl
flags: >-
  --arch transformer_caar --share-all-embeddings --dropout 0.1 --label-smoothing 0.1
  --adam-betas '(0.9, 0.98)' --weight-decay 1e-4 --clip-norm 1 --max-tokens 8192
  --lr-scheduler polynomial_decay --lr 1e-3 --max-epoch 1
checkpoint: last
translate: {lenpen: [1, 1.5]}

systems:
  # With so few updates, layer normalisation goes first, as at the small size.
  caar_from_scratch:
    flags: --encoder-normalize-before --decoder-normalize-before --warmup-updates 250
    seeds: [1, 2, 3]
  transformer_from_scratch:
    like: caar_from_scratch
    flags: --no-caar --context-size 0
    seeds: [1, 2, 3]
  aligned_from_scratch: {like: transformer_from_scratch, flags: --alignment-weight 0.05}

  base:
    like: transformer_from_scratch
    flags: --warmup-updates 400 --max-epoch 4
    seeds: [4]

  caar:
    start: base
    flags: --lr 3e-4 --warmup-updates 100
    seeds: [1, 2, 3]
  transformer: {like: caar, flags: --no-caar --context-size 0, seeds: [1, 2, 3]}

  no_module: {like: caar, flags: --no-caar}
  no_phrase_context: {like: caar, flags: --no-phrase-context}
  no_gate: {like: caar, flags: --no-gate}
  no_context_encoder: {like: caar, flags: --no-context-encoder}

  caar_no_alignment: {like: caar, flags: --alignment-weight 0}
  caar_no_context: {like: caar, flags: --context-size 0}
  transformer_aligned: {like: transformer, flags: --alignment-weight 0.05}

  caar_language_model: {like: caar, flags: --use-language-model}
  caar_tags: {like: caar, flags: --use-tags}
  caar_dynamic_window: {like: caar, flags: --dynamic-window 3}

  ct: {like: caar, flags: --arch transformer_ct}
  dca: {like: caar, flags: --arch transformer_dca}
  concat: {like: caar, flags: --arch transformer_concat}
  lst: {like: caar, flags: --arch transformer_lst}
  han: {like: caar, flags: --arch transformer_han}
  cadec: {like: caar, flags: --arch transformer_cadec}

  lstm_caar:
    flags: --arch lstm_caar --lr 3e-3 --warmup-updates 100
    translate: {lenpen: [0.5, 1, 1.5]}
  rnnsearch: {like: lstm_caar, flags: --no-caar --context-size 0}
  rnnsearch_aligned: {like: rnnsearch, flags: --alignment-weight 0.05}

tables:
  Methods: [transformer, caar, ct, dca, concat, lst, han, cadec]
  Ablations: [caar, no_module, no_phrase_context, no_gate, no_context_encoder]
  Alignment loss and context:
    [transformer, transformer_aligned, caar_no_context, caar_no_alignment, caar]
  Signals: [caar, caar_language_model, caar_tags, caar_dynamic_window]
  Recurrent models: [rnnsearch, rnnsearch_aligned, lstm_caar]
  From scratch: [transformer_from_scratch, aligned_from_scratch, caar_from_scratch]

tests:
  europarl: {split: test}
contrastive:
  anaphora: corpora/contrastive/bawden/anaphora.json
  lexical_choice: corpora/contrastive/bawden/lexical-choice.json
  pronouns: corpora/contrastive/lopes
metrics: [bleu, chrf, length, pronoun_f]
