# Does context pay? Every method at the small size, on equal budgets. README.md has the commands.
data: runs/study/europarl
flags: >-
  --arch transformer_caar_small --share-all-embeddings --dropout 0.1 --label-smoothing 0.1
  --adam-betas '(0.9, 0.98)' --weight-decay 1e-4 --clip-norm 1 --max-tokens 2048
  --lr-scheduler polynomial_decay --lr 2e-3 --max-epoch 1
checkpoint: last  # the learning rate ends at zero, and every system has then had the same budget
translate: {lenpen: [1, 1.5]}

systems:
  caar_from_scratch: {flags: --total-num-update 4024 --warmup-updates 536, seeds: [1, 2, 3]}
  literal_from_scratch: {like: caar_from_scratch, flags: --relevance-rank 0 --run-length 13}
  transformer_from_scratch:
    like: caar_from_scratch
    flags: --no-caar --context-size 0
    seeds: [1, 2, 3]
  aligned_from_scratch: {like: transformer_from_scratch, flags: --alignment-weight 0.05}

  # Four epochs in all. Its own seed keeps the other runs from repeating its order of batches.
  base:
    start: transformer_from_scratch
    flags: --no-caar --context-size 0 --warmup-updates 300 --max-epoch 3
    seeds: [4]

  # One more epoch from the base. The systems that are like this one differ only in their flags.
  caar:
    start: base
    flags: --lr 5e-4 --warmup-updates 200
    seeds: [1, 2, 3]
  transformer:
    like: caar
    flags: --no-caar --context-size 0
    seeds: [1, 2, 3]
    space:  # for `caar tune --system transformer`, so that the baseline gets the same care
      --lr: {low: 1e-4, high: 2e-3, log: true}
      --dropout: {low: 0.05, high: 0.3}

  # Without refinement the gate mixes two equal vectors, so no_module is that ablation too.
  no_module: {like: caar, flags: --no-caar}
  no_phrase_context: {like: caar, flags: --no-phrase-context}
  no_gate: {like: caar, flags: --no-gate}
  no_context_encoder: {like: caar, flags: --no-context-encoder}

  # These three tell the share of the alignment loss from that of context.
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

  # From scratch, and as wide as the small Transformer.
  lstm_caar:
    flags: --arch lstm_caar --encoder-embed-dim 256 --lr 4e-3 --warmup-updates 200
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
  From scratch:
    [transformer_from_scratch, aligned_from_scratch, literal_from_scratch, caar_from_scratch]

tests:
  europarl: {split: test}
contrastive:
  anaphora: corpora/contrastive/bawden/anaphora.json
  lexical_choice: corpora/contrastive/bawden/lexical-choice.json
  pronouns: corpora/contrastive/lopes
metrics: [bleu, chrf, length, pronoun_f]
