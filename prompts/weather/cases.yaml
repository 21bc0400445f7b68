cases:
  - name: explains a front to an expert
    context: {user_role: expert}
    ask: What does a cold front do to the pressure?
    contains: pressure
  - name: keeps it short for a beginner
    context: {user_role: beginner}
    ask: It is 3 degrees and raining. What should I wear?
    max_output_tokens: 150
    judge: It says what to wear, in everyday words.
