tools: [boats.py:find_boat]
cases:
  - name: finds the last boat
    ask: When is the last boat from Oban?
    calls: [{find_boat: {port: Oban}}]
    contains: "22:10"
    judge: It is polite.
