"""Runs the command from this file's path, with nothing on Python's path. Other agents' hooks do that."""

import os
import sys

sys.path[0] = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

from teamrecall_client.main import main

main()
