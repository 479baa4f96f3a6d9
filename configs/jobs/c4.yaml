# C4, as gzipped JSON Lines. Use it with: filter run --config c4.yaml
# The keys are the flags of filter run, and flags win. Paths start at this file's folder.
inputs:
  - c4/en/c4-train.*.json.gz
index: robots-index
out: c4-filtered

# C4 was crawled in 2019, before any AI token, so go by each site's newest robots.txt.
policy: retroactive
write: [kept, verdicts]

# C4 has no token counts. This gives the report a size for what is dropped.
measure: text
