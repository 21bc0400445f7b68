"""Turns a plan and facts about the agent into findings: one module per family of rules. Internal."""
