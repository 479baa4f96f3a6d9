# Drop on any sign of refusal, at the time of the fetch or since.

signals: [token, content_usage, content_signal, vendors]

# A site that opted out after the fetch is dropped too.
time: either

# Crawls often hold robots.txt for only one spelling of a site.
fallback: [scheme, www]

# A site that now blocks the crawler has not withdrawn its opt-out.
blocked_answers: failure
