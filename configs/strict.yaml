# Drop on any sign of refusal, in robots.txt or outside it, at the fetch or since.

# Those of cautious, and four that need evidence of their own: the site's
# tdmrep.json and ai.txt, and the page's headers and meta tags.
signals: [token, content_usage, content_signal, vendors, tdmrep, usage_header, noai, ai_txt]

# The default list, then older tokens and those of more companies.
vendors: [GPTBot, ClaudeBot, Google-Extended, Applebot-Extended, Meta-ExternalAgent, Amazonbot, MistralAI-Training, AI2Bot, CCBot,
  anthropic-ai, Claude-Web, Bytespider, cohere-training-data-crawler, FacebookBot, PanguBot]

# As in cautious.
time: either
fallback: [scheme, www]
blocked_answers: failure

# A copy in the Wayback Machine is also judged as the page that it is a copy of.
unwrap_archives: true
