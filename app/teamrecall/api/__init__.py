"""The JSON routes. Each translates a request, leaves every decision to a service, and shapes the reply."""
