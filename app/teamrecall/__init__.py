"""A team's shared memory for AI agents."""

from teamrecall.environment import prepare_libraries

prepare_libraries()
