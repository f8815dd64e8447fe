# Generated ICU stays in which half of women's deaths are recorded as survival. The study finds the
# gap in recall that follows, and shows what each mitigation gains and costs. It needs no download.
dataset:
  name: synthetic-icu-biased
  source: {kind: synthetic-icu, patients: 6000, bias: 0.5}
  split: {kind: patients, test: 0.4, validation: 0.25}
  partition: {kind: column, column: site}
run:
  model: logistic
  rounds: 8
study:
  mitigate: sex
