format: "prompted-agent recording"
version: 2
case: "knows the hours"
file: cases.yaml
target: agent
through: server
named_model: smollm2
questions:
  - "When do you open?"
attempts:
  - requests:
      - step: ORCHESTRATION
        digests: "6ff6863404e6 4f53cda18c2b efe8f97d3fce c08d676d90f6 4072c60d60b2"
        model: smollm2
        reply:
          text: "Nous nous appelons le Librairie. Nous fermons à 17 heures et nous sommes ouvertes de 9 heures. N'oubliez pas que je ne peux répondre en français."
          stop_reason: end_turn
          usage:
            inputTokens: 54
            outputTokens: 60
