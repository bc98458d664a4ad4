"""Runs the `teamrecall` command from this folder, with nothing installed. The plugin's hooks and skills use it."""

from teamrecall_client.main import main

main()
