"""Model-written Python that calls other tools."""
