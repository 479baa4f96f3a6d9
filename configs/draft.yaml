# The draft's rule: drop what __usage_ai-training disallowed when the page was fetched.
#
# Every other policy starts from this one. To change a few
# keys, write a file that holds just those, with "extends: NAME" for another preset.

# What drops a row: token, content_usage, content_signal, vendors, crawlers,
# and from outside robots.txt tdmrep, usage_header, noai, ai_txt.
# The others are still evaluated, and reported.
signals: [token]

# The tokens of the vendors signal. Only groups that name them count, never "*".
vendors: [GPTBot, ClaudeBot, Google-Extended, Applebot-Extended, Meta-ExternalAgent, Amazonbot, MistralAI-Training, AI2Bot, CCBot]

# true: where a file names __usage_ai-training, the vendors signal drops nothing.
token_outranks_vendors: false

# The tokens of the crawlers signal: plain RFC 9309, falling back to "*".
crawlers: []

# Your own crawler's token. It picks the Content-Usage and Content-Signal lines.
agent: null

# Where a file names one of these, its groups stand in for the token signal.
own_tokens: []

# Which robots.txt counts: retrieval, latest (up to as_of) or either.
time: retrieval
as_of: null

# A capture older than this is no evidence, as in 90d.
max_age: null

# Where nothing earlier is usable, take a capture this soon afterwards, as in 48h.
lookahead: 0

# no_file: a 401, a 403 or a bot wall withdraws earlier rules. failure: it does not.
blocked_answers: no_file

# Twins to try where an origin has no evidence, or only much older evidence for "latest": scheme, www.
fallback: []

# keep or drop: where no signal speaks, where no capture is in effect, and where
# the next capture would decide otherwise.
on_none: keep
on_unknown: keep
on_contested: keep

# Keep only what an explicit Allow or yes covers.
require_allow_rule: false

# Also judge web.archive.org/web/TIME/URL as URL at TIME.
unwrap_archives: false

# A CSV of licences and takedowns, relative to the policy file.
overrides: null
