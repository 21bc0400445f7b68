format: "prompted-agent recording"
version: 2
case: "replies in French"
file: cases.yaml
target: agent
through: server
named_model: smollm2
questions:
  - "On which day are you closed?"
attempts:
  - requests:
      - step: ORCHESTRATION
        digests: "6ff6863404e6 4f53cda18c2b efe8f97d3fce ad98c2eec39a 95198d1198dc"
        model: smollm2
        reply:
          text: "Je suis fermé le dimanche."
          stop_reason: end_turn
          usage:
            inputTokens: 56
            outputTokens: 11
