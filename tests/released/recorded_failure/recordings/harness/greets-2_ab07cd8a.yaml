format: "prompted-agent recording"
version: 1
case: "greets (2)"
target: harness
through: server
attempts:
  - requests:
      - step: harness
        model: us.anthropic.claude-sonnet-4-6
        answered_by: anthropic.claude-sonnet-4-6
        system: "You answer questions about the town's ferries, and nothing else."
        tools:
          - name: find_boat
            description: "Find the last boat."
            schema:
              type: object
              properties:
                port:
                  type: string
                  description: "Where from."
              required:
                - port
        messages:
          - user: "Good morning"
        reply:
          text: "Sorry, I cannot say."
          stop_reason: end_turn
          usage:
            inputTokens: 10
            outputTokens: 3
          seconds: 0.1
