# Keep only the pages that an Allow rule of __usage_ai-training covers.
#
# Silence, a missing robots.txt and a missing capture all drop the row.

require_allow_rule: true
