# FineWeb, as Parquet. Use it with: filter run --config fineweb.yaml
# The keys are the flags of filter run, and flags win. Paths start at this file's folder.
inputs:
  - s3://my-bucket/fineweb/data/
index: s3://my-bucket/robots-index
out: s3://my-bucket/fineweb-filtered

# Most of these crawls predate any way to refuse, so also go by what the sites say today.
policy: cautious
write: [kept, verdicts]
group_by: [dump, language]
max_unknown: 30%
