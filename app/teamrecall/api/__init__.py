"""The JSON routes. Each translates a request, calls one service and shapes the reply."""
