# RedPajama-V2's documents, as gzipped JSON Lines. Use it with: filter run --config redpajama.yaml
# The keys are the flags of filter run, and flags win. Paths start at this file's folder.
inputs:
  - redpajama/documents/*/*/en_*.json.gz
index: robots-index
out: redpajama-filtered

# A document has url and date_download. Its quality signals have metadata.url and no time, so to filter them too,
# their time comes from metadata.snapshot_id.
time_from_crawl: true

# Most of these crawls predate any way to refuse, so also go by what the sites say today.
policy: cautious

# Signals name a document by its line in the original file. The verdicts keep that number, as robots_row.
write: [kept, verdicts]
group_by: [language]
