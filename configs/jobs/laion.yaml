# LAION's metadata, as Parquet. Use it with: filter run --config laion.yaml
# The keys are the flags of filter run, and flags win. Paths start at this file's folder.
inputs:
  - laion2B-en/*.parquet
index: robots-index
out: laion-filtered

# URL is the image's own address, so the image's host decides. The page that showed it is not recorded.
url_column: URL

# The rows have no times, and the images are yet to be downloaded, so go by each site's newest robots.txt.
policy: retroactive
write: [kept, verdicts]
