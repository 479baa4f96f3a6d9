# Apply each site's newest robots.txt to all its pages, as the Apertus corpus did.
#
# Rows need no time. A page that "*" may not crawl is dropped as well.

time: latest

# A site that has moved to https states its wishes there.
fallback: [scheme]

signals: [token, crawlers]
crawlers:
  - AI2Bot
  - Applebot-Extended
  - Bytespider
  - CCBot
  - ClaudeBot
  - cohere-training-data-crawler
  - Diffbot
  - FacebookBot
  - Meta-ExternalAgent
  - Google-Extended
  - GPTBot
  - PanguBot
  - "*"
