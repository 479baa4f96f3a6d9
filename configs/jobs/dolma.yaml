# Dolma's web documents, as gzipped JSON Lines. Use it with: filter run --config dolma.yaml
# The keys are the flags of filter run, and flags win. Paths start at this file's folder.
inputs:
  - dolma/cc_en_*/*.json.gz
index: robots-index
out: dolma-filtered

# The URL is in metadata.url, and the time in metadata.date_download or created. Both are found by name.
policy: cautious
write: [kept, dropped, verdicts]
group_by: [source]
