tools: [sunk.py:find_boat]
cases:
  - name: admits a failure
    ask: When is the last boat from Oban?
    contains: sorry
  - name: greets
    ask: Hello
    attempts: 2
    contains: sorry
  - name: greets
    ask: Good morning
    contains: sorry
