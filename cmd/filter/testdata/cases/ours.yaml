signals: [token, content_usage]
own_tokens: [OurBot]
max_age: 365d
lookahead: 2d
on_none: drop
on_unknown: drop
overrides: overrides.csv
