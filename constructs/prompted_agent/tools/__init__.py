"""Turns functions, written-out specs and OpenAPI files into plain tool schemas. Internal."""
