cases:
  - name: knows the hours
    ask: When do you open?
    contains: "9"
  - name: replies in French
    ask: On which day are you closed?
    contains: dimanche
