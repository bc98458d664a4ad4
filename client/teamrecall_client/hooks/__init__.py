"""`teamrecall hook`: answers an agent's events. Whatever happens, it exits with 0 within two seconds."""
