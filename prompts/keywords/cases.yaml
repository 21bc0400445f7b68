cases:
  - name: gives keywords, and no sentence
    ask: Where can I buy apple cake?
    contains: apple
    matches: '^\S+( \S+){1,4}$'
  - name: keeps the language
    ask: Wo kann ich Apfelkuchen kaufen?
    contains: Apfelkuchen
