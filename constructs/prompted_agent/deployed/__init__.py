"""Agents as they are deployed, read without the CDK: what `import` and `diff` are made of."""
