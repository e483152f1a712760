"""A genome as one file of C or Python that needs nothing else. It is made by tracing the network's own step."""
