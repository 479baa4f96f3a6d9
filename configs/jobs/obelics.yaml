# OBELICS, as Parquet. Use it with: filter run --config obelics.yaml
# The keys are the flags of filter run, and flags win. Paths start at this file's folder.
inputs:
  - OBELICS/data/*.parquet
index: robots-index
out: obelics-filtered

# The page's URL is inside JSON text, and the images are a list. A document is dropped if any of them is refused.
url_column: [general_metadata.url, images]

# The rows have no times, and the images are yet to be downloaded, so go by each site's newest robots.txt.
policy: retroactive
write: [kept, verdicts]
