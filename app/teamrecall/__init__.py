"""A team's shared memory for AI agents."""

from teamrecall.runtime.environment import collect_garbage_seldom, prepare_libraries

prepare_libraries()
collect_garbage_seldom()
