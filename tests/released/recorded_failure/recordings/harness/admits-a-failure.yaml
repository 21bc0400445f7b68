format: "prompted-agent recording"
version: 1
case: "admits a failure"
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
          - user: "When is the last boat from Oban?"
        reply:
          calls:
            - call: find_boat
              arguments:
                port: Oban
          stop_reason: tool_use
          usage:
            inputTokens: 10
            outputTokens: 3
          seconds: 0.1
      - step: harness
        earlier_messages: 1
        messages:
          - call: find_boat
            arguments:
              port: Oban
          - error: "find_boat failed with ConnectionError: The timetable of Oban is down."
        reply:
          text: "Sorry, I cannot say."
          stop_reason: end_turn
          usage:
            inputTokens: 10
            outputTokens: 3
          seconds: 0.1
