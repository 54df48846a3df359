# The study's plain Transformer and CAAR, adapted to Medline abstracts. README.md has the commands.
data: runs/study/biomed
flags: >-
  --arch transformer_caar_small --dropout 0.1 --label-smoothing 0.1
  --adam-betas '(0.9, 0.98)' --weight-decay 1e-4 --clip-norm 1 --max-tokens 2048
  --lr-scheduler polynomial_decay --lr 5e-4 --warmup-updates 100 --max-epoch 1
checkpoint: last

systems:
  transformer: {model: runs/study/results/systems/transformer/seed1/model.pt}
  caar: {model: runs/study/results/systems/caar/seed1/model.pt}
  transformer_adapted: {start: transformer, flags: --no-caar --context-size 0}
  transformer_labelled: {like: transformer_adapted, flags: --use-domains}
  caar_adapted: {start: caar}
  caar_labelled: {like: caar_adapted, flags: --use-domains}

tables:
  Adapted: [transformer_adapted, transformer_labelled, caar_adapted, caar_labelled]
  Not adapted: [transformer, caar]

tests:
  medline19_en2fr: {corpus: "corpora/biomed/medline19_en2fr,domain=medical"}
  medline19_fr2en: {corpus: "corpora/biomed/medline19_fr2en,domain=medical"}
  medline20_fr2en: {corpus: "corpora/biomed/medline20_fr2en,domain=medical"}
  # Talks are a domain that no system has seen. The references are the other direction's sources.
  ted2017:
    corpus: "corpora/iwslt/2017-01-ted-test/en-fr.tgz/en-fr/IWSLT17.TED.tst2017.en-fr.en.xml,\
      corpora/iwslt/2017-01-ted-test/fr-en.tgz/fr-en/IWSLT17.TED.tst2017.fr-en.fr.xml"
metrics: [bleu, chrf, length]
