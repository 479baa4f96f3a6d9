# The default: drop on every refusal of which there is evidence, as it stood when the page was fetched.

# Four in robots.txt, and four that need evidence of their own: the site's
# tdmrep.json and ai.txt, and the page's headers and meta tags.
signals: [token, content_usage, content_signal, vendors, tdmrep, usage_header, noai, ai_txt]

# A site that names __usage_ai-training has spoken to everyone, whatever it tells one vendor.
token_outranks_vendors: true
