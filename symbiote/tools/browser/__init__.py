"""A real browser for the model. Only `tools` and `service` load with the daemon; Playwright waits for first use."""
