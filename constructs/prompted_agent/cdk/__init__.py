"""The constructs: the only code that imports the CDK. Import them from `prompted_agent`."""
