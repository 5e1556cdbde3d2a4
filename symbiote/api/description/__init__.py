"""The OpenAPI document. It is imported and built only when somebody asks for it."""
