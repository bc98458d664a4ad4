"""A team's shared memory for AI agents."""

from teamrecall.runtime.environment import prepare_libraries

prepare_libraries()
